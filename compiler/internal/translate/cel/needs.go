package cel

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// operandNeeds is what each function needs of a reference that is its operand, outside a string.
var operandNeeds = map[string]translate.Need{
	operators.Less: translate.NeedsText, operators.LessEquals: translate.NeedsText,
	operators.Greater: translate.NeedsText, operators.GreaterEquals: translate.NeedsText,
	operators.Add: translate.NeedsText, operators.Index: translate.NeedsText,
	operators.Subtract: translate.NeedsNumber, operators.Multiply: translate.NeedsNumber,
	operators.Divide: translate.NeedsNumber, operators.Modulo: translate.NeedsNumber, operators.Negate: translate.NeedsNumber,
	"substring": translate.NeedsText, "charAt": translate.NeedsText,
	operators.LogicalAnd: translate.NeedsBool, operators.LogicalOr: translate.NeedsBool, operators.LogicalNot: translate.NeedsBool,
}

// needs finds the references that some values would make the expression fail on every message.
func (t *tree) needs() translate.Needs {
	needs := translate.Needs{}
	var guarded []translate.Ref
	demand := func(e ast.Expr, need translate.Need) {
		if v, ok := t.variable(e.AsIdent()); ok && need != 0 && v.retyped() {
			needs.Add(v.Ref, need)
		}
	}
	demand(t.Expr(), translate.NeedsBool)
	visit(t.Expr(), func(e ast.Expr) {
		if e.Kind() != ast.CallKind {
			return
		}
		switch name, args := e.AsCall().FunctionName(), operands(e.AsCall()); name {
		case operators.Conditional:
			demand(args[0], translate.NeedsBool)
		case "int", "uint", "double", "bool", "duration", "timestamp":
			for _, ref := range t.concatenated(args[0]) {
				needs.Add(ref, translate.NeedsText)
			}
		case operators.Equals, operators.NotEquals:
			for i, arg := range args {
				if text, ok := stringLiteral(arg); ok && text == "" {
					guarded = append(guarded, t.concatenated(args[1-i])...)
				}
			}
		default:
			for _, arg := range args {
				demand(arg, operandNeeds[name])
			}
		}
	})
	for _, ref := range guarded { // the expression deals with an empty one
		delete(needs, ref)
	}
	return needs
}

// concatenated returns the references that e is, or that it joins with +.
func (t *tree) concatenated(e ast.Expr) (refs []translate.Ref) {
	for _, term := range terms(e, operators.Add) {
		if v, ok := t.variable(term.AsIdent()); ok {
			refs = append(refs, v.Ref)
		}
	}
	return refs
}
