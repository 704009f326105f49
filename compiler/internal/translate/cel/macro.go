package cel

import (
	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// A loop is a macro whose body is being written.
type loop struct {
	variable string // in CEL
	local    string // in Go
	used     bool
}

// macro tells the macros apart by the step that the parser expanded them to.
func (g *generator) macro(c ast.ComprehensionExpr) operand {
	items := g.ahead(g.expr(c.IterRange()))
	if !items.simple {
		items = operand{expr: g.declare("items", perMessage, items.value())}
	}
	step := c.LoopStep().AsCall()
	args := step.Args()
	switch operator := step.FunctionName(); {
	case operator == operators.LogicalAnd || operator == operators.LogicalOr:
		return g.quantifier(c, items, connectives[operator], args[1])
	case c.AccuInit().Kind() == ast.LiteralKind:
		return g.existsOne(c, items, args[0])
	case operator == operators.Conditional:
		return g.collect(c, items, args[0], args[1])
	}
	return g.collect(c, items, nil, c.LoopStep())
}

// loop emits a loop over items with the statements that body emits.
func (g *generator) loop(c ast.ComprehensionExpr, items operand, body func()) {
	l := &loop{variable: c.IterVar(), local: g.local(c.IterVar())}
	g.loops, g.budgeted = append(g.loops, l), true
	statements := g.nested(func() {
		g.emit(jen.If(jen.Err().Op(":=").Id("budget").Dot("Step").Call(), jen.Err().Op("!=").Nil()).
			Block(jen.Return(jen.False(), jen.Err())))
		body()
	})
	g.loops = g.loops[:len(g.loops)-1]
	clause := jen.Range().Add(items.value()).Dot("Items").Call()
	if l.used {
		clause = jen.Id(l.local).Op(":=").Add(clause)
	}
	g.emit(jen.For(clause).Block(statements...))
}

// quantifier is all or exists.
func (g *generator) quantifier(c ast.ComprehensionExpr, items operand, join connective, predicate ast.Expr) operand {
	initial := items.value().Dot("Start").Call(helper("Bool", jen.Lit(!join.decider)))
	result := g.accumulator(join.noun, operand{expr: initial}, boxed)
	g.loop(c, items, func() {
		next := result.code().Dot(join.method).Call(g.ahead(g.expr(predicate)).value())
		g.emit(jen.If(result.code().Op("=").Add(next), result.is(join.decider)).Block(jen.Break()))
	})
	return result
}

func (g *generator) existsOne(c ast.ComprehensionExpr, items operand, predicate ast.Expr) operand {
	count := g.accumulator("count", operand{expr: items.value().Dot("Start").Call(helper("Int", jen.Lit(0)))}, boxed)
	g.loop(c, items, func() {
		next := count.code().Dot("Count").Call(g.ahead(g.expr(predicate)).value())
		g.emit(jen.If(count.code().Op("=").Add(next), count.code().Dot("Failed").Call()).Block(jen.Break()))
	})
	return operand{expr: count.code().Dot("Equal").Call(helper("Int", jen.Lit(1)))}
}

// collect is map or filter. predicate may be nil, and add is result + [item].
func (g *generator) collect(c ast.ComprehensionExpr, items operand, predicate, add ast.Expr) operand {
	list := operand{expr: g.declare("list", perMessage, helper("Collect", items.value()))}
	keep := func() {
		item := g.ahead(g.expr(add.AsCall().Args()[1].AsList().Elements()[0]))
		g.emit(list.code().Dot("Add").Call(jen.Id("budget").Dot("Built").Call(item.value())))
	}
	g.loop(c, items, func() {
		if predicate == nil {
			keep()
			return
		}
		wanted := list.code().Dot("Wants").Call(g.ahead(g.expr(predicate)).value())
		g.emit(jen.If(wanted).Block(g.nested(keep)...))
	})
	return operand{expr: list.code().Dot("List").Call()}
}
