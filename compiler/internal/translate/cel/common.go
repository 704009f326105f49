package cel

import (
	"fmt"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/debug"
	"github.com/google/cel-go/common/operators"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// FindCommon counts the terms of filters, for their requests. One that does not parse has none.
func FindCommon(filters []string) *translate.Common {
	c := &translate.Common{Uses: map[string]int{}, Funcs: map[string]jen.Code{}}
	for _, text := range filters {
		src := newSource(text)
		if parsed, issues := src.environment().Parse(src.text); issues.Err() == nil {
			for _, term := range terms(parsed.NativeRep().Expr(), operators.LogicalAnd) {
				c.Uses[identity(term)]++
			}
		}
	}
	return c
}

// identity is the same only for terms that mean the same.
func identity(e ast.Expr) string { return debug.ToAdornedDebugString(e, debugAdorner{}) }

// debugAdorner adds what the debug form leaves out: it writes 1.0 as 1, and a.`b.c` as a.b.c.
type debugAdorner struct{}

func (debugAdorner) GetMetadata(node any) string {
	switch e, ok := node.(ast.Expr); {
	case ok && e.Kind() == ast.LiteralKind:
		return fmt.Sprintf("<%T>", e.AsLiteral())
	case ok && e.Kind() == ast.SelectKind:
		return fmt.Sprintf("<%q>", e.AsSelect().FieldName())
	}
	return ""
}

// isShared reports whether other filters have the term e too, and there is room to remember its answer.
func (g *generator) isShared(e ast.Expr) bool {
	c := g.req.Common
	if c == nil || !g.shareable(e) {
		return false
	}
	key := identity(e)
	return c.Funcs[key] != nil || c.Uses[key] > 1 && len(c.Funcs) < message.MaxRecalled
}

// term is [generator.expr] for a term of the result. One that other filters
// have too becomes a function, whose answer the message remembers.
func (g *generator) term(e ast.Expr) operand {
	if !g.isShared(e) {
		return g.expr(e)
	}
	funcs, key := g.req.Common.Funcs, identity(e)
	if funcs[key] == nil {
		funcs[key] = g.declareShared(e, len(funcs))
	}
	call := jen.Add(funcs[key]).Call(jen.Id("msg"))
	if countLoops(e) == 0 {
		return operand{expr: call}
	}
	holds := g.local("holds")
	g.emit(jen.List(jen.Id(holds), jen.Err()).Op(":=").Add(call),
		jen.If(helper("OverBudget", jen.Err())).Block(jen.Return(jen.False(), jen.Err())))
	return operand{expr: helper("Verdict", jen.Id(holds), jen.Err())}
}

// declareShared declares the function for a shared term, and returns its name. The function
// returns a Value, or if it has loops, an error too, since a spent budget ends the whole filter.
func (g *generator) declareShared(e ast.Expr, slot int) jen.Code {
	name := g.req.Unit.Claim(g.subject(e), "test")
	own := &generator{tree: g.tree, req: translate.Request{Func: name, Unit: g.req.Unit}, taken: map[string]bool{}}
	test := jen.Func().Add(translate.ConditionSignature()).Block(own.functionOf(e)...)
	answer := jen.Id("msg").Dot("Recall").Call(jen.Lit(slot), test)
	signature := translate.ConditionSignature()
	if countLoops(e) == 0 {
		signature = jen.Params(jen.Id("msg").Op("*").Qual(translate.MessagePackage, "Message")).Add(boxed.code())
		answer = helper("Verdict", answer)
	}
	comment := jen.Comment(name + " is a term that " + g.req.Func + " shares with other filters. It runs once for each message.")
	g.decls = append(g.decls, comment.Line().Add(translate.Declare(name, signature, nil, nil, []jen.Code{jen.Return(answer)})))
	g.decls = append(g.decls, own.decls...)
	return jen.Id(name)
}

// shareable reports whether e depends on the message, and on no reference. The
// loops of a filter have one budget, so e must hold all of them or none.
func (g *generator) shareable(e ast.Expr) bool {
	reads, refers := false, false
	visit(e, func(inner ast.Expr) {
		if inner.Kind() == ast.IdentKind {
			_, isReference := g.variable(inner.AsIdent())
			reads, refers = reads || inner.AsIdent() == "msg", refers || isReference
		}
	})
	loops := countLoops(e)
	return reads && !refers && (loops == 0 || loops == countLoops(g.Expr()))
}

func countLoops(e ast.Expr) (n int) {
	visit(e, func(inner ast.Expr) {
		if inner.Kind() == ast.ComprehensionKind {
			n++
		}
	})
	return n
}
