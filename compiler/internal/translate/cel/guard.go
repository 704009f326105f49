package cel

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// guards returns the terms of the condition that compare a field with constants.
// One such term that is false decides, whatever errors the others have, unless
// a loop before it goes over the budget.
func (g *generator) guards() (guards []translate.Guard) {
	for _, term := range terms(g.Expr(), operators.LogicalAnd) {
		if countLoops(term) > 0 {
			break
		}
		if guard, ok := g.guard(term); ok {
			guards = append(guards, guard)
		}
	}
	return guards
}

func (g *generator) guard(term ast.Expr) (guard translate.Guard, ok bool) {
	var keys []string
	for _, option := range terms(term, operators.LogicalOr) {
		field, constants := comparison(option)
		if field == nil || isPresenceTest(field) {
			return guard, false
		}
		own, ok := g.chain(field)
		if !ok || len(own) == 0 || keys != nil && !slices.Equal(keys, own) {
			return guard, false
		}
		keys, guard.Constants = own, append(guard.Constants, constants...)
	}
	read, ok := g.read(keys, false)
	if ok {
		guard.Field, guard.Read = fieldID(keys), read.value()
	}
	return guard, ok
}

// comparison takes apart x == constant, constant == x and x in [constants]. For all else x is nil.
func comparison(e ast.Expr) (x ast.Expr, constants []any) {
	var literals []ast.Expr
	switch args := e.AsCall().Args(); {
	case isCall(e, operators.In) && args[1].Kind() == ast.ListKind:
		x, literals = args[0], args[1].AsList().Elements()
	case !isCall(e, operators.Equals):
	case args[0].Kind() == ast.LiteralKind:
		x, literals = args[1], args[:1]
	default:
		x, literals = args[0], args[1:]
	}
	for _, literal := range literals {
		// Numbers that CEL finds equal are equal as doubles.
		switch v := literal.AsLiteral().(type) {
		case types.String:
			constants = append(constants, string(v))
		case types.Int:
			constants = append(constants, float64(v))
		case types.Uint:
			constants = append(constants, float64(v))
		case types.Double:
			constants = append(constants, float64(v))
		default:
			return nil, nil
		}
	}
	return x, constants
}
