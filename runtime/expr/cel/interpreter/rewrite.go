package interpreter

import (
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// The library's operators cannot be overridden, so a parsed tree is rewritten
// to call these functions, whose names no expression can spell.
const (
	plainFunction    = "@plain"
	digitsFunction   = "@digits"
	integerFunction  = "@integer"
	integersFunction = "@integers"
	keyFunction      = "@key"
	orderFunction    = "@order"
	exactPrefix      = "@exact"
)

var exactEnvironment = sync.OnceValue(func() *cel.Env {
	var options []cel.EnvOption
	for name, f := range map[string]functions.UnaryOp{
		plainFunction: plain, digitsFunction: digits, integerFunction: integer,
		integersFunction: integers, keyFunction: key, orderFunction: inOrder,
	} {
		options = append(options, cel.Function(name,
			cel.Overload(name, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(f))))
	}
	for operator, f := range map[string]functions.BinaryOp{
		operators.Equals:        func(a, b ref.Val) ref.Val { return types.Bool(equal(a, b)) },
		operators.NotEquals:     func(a, b ref.Val) ref.Val { return types.Bool(!equal(a, b)) },
		operators.In:            contained,
		operators.Less:          ordering(operators.Less),
		operators.LessEquals:    ordering(operators.LessEquals),
		operators.Greater:       ordering(operators.Greater),
		operators.GreaterEquals: ordering(operators.GreaterEquals),
	} {
		name := exactPrefix + operator
		options = append(options, cel.Function(name,
			cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, cel.BoolType, cel.BinaryBinding(f))))
	}
	return must(Environment().Extend(options...))
})

type rewriter struct {
	ast.ExprFactory
	lastID int64
}

func rewrite(tree *ast.AST) {
	r := &rewriter{ast.NewExprFactory(), ast.MaxID(tree)}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(r.visit))
}

func (r *rewriter) visit(e ast.Expr) {
	switch e.Kind() {
	case ast.CallKind:
		r.call(e)
	case ast.ComprehensionKind:
		r.wrap(orderFunction, e.AsComprehension().IterRange())
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			r.wrap(keyFunction, entry.AsMapEntry().Key())
		}
	case ast.StructKind:
		for _, field := range e.AsStruct().Fields() {
			r.wrap(plainFunction, field.AsStructField().Value())
		}
	}
}

func (r *rewriter) call(e ast.Expr) {
	switch name, args := e.AsCall().FunctionName(), e.AsCall().Args(); name {
	case operators.Equals, operators.NotEquals, operators.In,
		operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		e.SetKindCase(r.NewCall(e.ID(), exactPrefix+name, args...))
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo, operators.Negate, "double":
		r.wrap(plainFunction, args...)
	case operators.Index:
		r.wrap(keyFunction, args[1])
	case "string":
		r.wrap(digitsFunction, args...)
	case "int", "uint":
		r.wrap(integerFunction, args...)
	case "format":
		r.wrap(integersFunction, args...)
	}
}

// wrap turns each expression into a call of function on what it was.
func (r *rewriter) wrap(function string, exprs ...ast.Expr) {
	for _, e := range exprs {
		r.lastID++
		inner := r.NewUnspecifiedExpr(r.lastID)
		inner.SetKindCase(e)
		e.SetKindCase(r.NewCall(e.ID(), function, inner))
	}
}
