package cel

import (
	"slices"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// A connective is && or ||.
type connective struct {
	decider bool // the value of a term that settles the result, whatever the others are
	method  string
	noun    string
}

var connectives = map[string]connective{
	operators.LogicalAnd: {false, "And", "all"},
	operators.LogicalOr:  {true, "Or", "some"},
}

// terms flattens a tree of one connective.
func terms(e ast.Expr, operator string) []ast.Expr {
	if !isCall(e, operator) {
		return []ast.Expr{e}
	}
	var all []ast.Expr
	for _, arg := range e.AsCall().Args() {
		all = append(all, terms(arg, operator)...)
	}
	return all
}

// answer emits the statements that return e as the result of the function.
func (g *generator) answer(e ast.Expr) {
	switch {
	case isCall(e, operators.LogicalAnd) || isCall(e, operators.LogicalOr):
		g.answerJunction(e)
	case isCall(e, operators.Conditional):
		args := e.AsCall().Args()
		g.answerConditional(args[0], args[1], args[2])
	default:
		g.reply(g.term(e))
	}
}

func (g *generator) reply(o operand) {
	if o.typ == goBool {
		g.emit(jen.Return(o.expr, jen.Nil()))
	} else {
		g.emit(jen.Return(g.ahead(o).value().Dot("Result").Call()))
	}
}

// answerJunction returns as soon as a term decides. A term's error waits in a
// variable, since a later term may still decide.
func (g *generator) answerJunction(e ast.Expr) {
	operator := e.AsCall().FunctionName()
	c, all := connectives[operator], terms(e, operator)
	if len(all) <= partSize || countLoops(e) > 0 { // a loop's budget ends the whole function
		g.answerTerms(c, all)
		return
	}
	var parts []jen.Code
	for part := range slices.Chunk(all, partSize) {
		body := g.nested(func() { g.answerTerms(c, part) })
		parts = append(parts, jen.Line().Func().Params().Params(jen.Bool(), jen.Error()).Block(body...))
	}
	g.emit(jen.Return(helper("Parts", append([]jen.Code{jen.Lit(c.decider)}, parts...)...)))
}

// partSize is the most terms that one Go function evaluates. Go's time and
// memory grow with the square of a function's size.
const partSize = 64

func (g *generator) answerTerms(c connective, all []ast.Expr) {
	decided := jen.Return(jen.Lit(c.decider), jen.Nil())
	var held operand
	for _, term := range all[:len(all)-1] {
		o := g.ahead(g.term(term))
		switch known, ok := o.knownNative().(bool); {
		case ok && known != c.decider:
			continue
		case o.typ == goBool:
		case held.expr == nil:
			held = g.accumulator(c.noun, o, boxed)
			o = held
		default:
			g.emit(held.code().Op("=").Add(held.expr).Dot(c.method).Call(o.value()))
			o = held
		}
		g.emit(jen.If(o.is(c.decider)).Block(decided))
	}
	if last := all[len(all)-1]; held.expr == nil {
		g.answer(last)
	} else {
		g.reply(operand{expr: held.code().Dot(c.method).Call(g.ahead(g.term(last)).value())})
	}
}

func (g *generator) answerConditional(condition, then, otherwise ast.Expr) {
	o := g.expr(condition)
	if known, ok := o.knownNative().(bool); ok {
		g.answer(choose(known, then, otherwise))
		return
	}
	if o.typ != goBool {
		holds := g.local("holds")
		g.emit(jen.List(jen.Id(holds), jen.Err()).Op(":=").Add(g.ahead(o).value()).Dot("Result").Call(),
			jen.If(jen.Err().Op("!=").Nil()).Block(jen.Return(jen.False(), jen.Err())))
		o = named(holds, goBool)
	}
	g.emit(jen.If(o.expr).Block(g.nested(func() { g.answer(then) })...))
	g.answer(otherwise)
}

func choose(condition bool, then, otherwise ast.Expr) ast.Expr {
	if condition {
		return then
	}
	return otherwise
}

// A branch is an operand that is computed only if control reaches it.
type branch struct {
	operand
	statements []jen.Code
}

func (g *generator) branch(e ast.Expr) (b branch) {
	b.statements = g.nested(func() { b.operand = g.expr(e) })
	return b
}

func (b branch) then(statement jen.Code) []jen.Code { return append(b.statements, statement) }

// junction computes && or || into a variable. Go's own operators are not used:
// vet rejects some chains of them that are valid CEL.
func (g *generator) junction(e ast.Expr) operand {
	operator := e.AsCall().FunctionName()
	c, typ, allKnown := connectives[operator], goBool, true
	var branches []branch
	for _, term := range terms(e, operator) {
		b := g.branch(term)
		if branches, allKnown = append(branches, b), allKnown && b.known != nil; b.typ != goBool {
			typ = boxed
		}
	}
	if allKnown {
		o := branches[0].operand
		for _, b := range branches[1:] {
			o = g.invoke(e, c.method, o, b.operand)
		}
		return o
	}
	g.emit(branches[0].statements...)
	result := g.accumulator(c.noun, branches[0].operand, typ)
	for _, b := range branches[1:] {
		open, next := result.is(!c.decider), b.code()
		if typ == boxed {
			open, next = jen.Op("!").Add(result.is(c.decider)), result.code().Dot(c.method).Call(g.ahead(b.operand).value())
		}
		g.emit(jen.If(open).Block(b.then(result.code().Op("=").Add(next))...))
	}
	return result
}

func (g *generator) conditional(condition, then, otherwise ast.Expr) operand {
	o := g.expr(condition)
	if known, ok := o.knownNative().(bool); ok {
		return g.expr(choose(known, then, otherwise))
	}
	yes, no := g.branch(then), g.branch(otherwise)
	result := operand{expr: jen.Id(g.local("choice")), simple: true, spare: true}
	if o.typ == goBool && yes.typ == no.typ {
		result.typ = yes.typ
	}
	assign := func(b branch) []jen.Code {
		return b.then(result.code().Op("=").Add(g.ahead(b.operand).as(result.typ)))
	}
	if o.typ == goBool {
		g.emit(jen.Var().Add(result.expr, result.typ.code()), jen.If(o.expr).Block(assign(yes)...).Else().Block(assign(no)...))
		return result
	}
	// The variable keeps the condition's error, if there is one.
	g.emit(result.code().Op(":=").Add(g.ahead(o).value()).Dot("AsBool").Call(),
		jen.If(result.is(true)).Block(assign(yes)...).Else().If(result.is(false)).Block(assign(no)...))
	return result
}
