package cel

import (
	"go/token"
	"slices"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// A connective is && or ||.
type connective struct {
	operator token.Token
	decider  bool // the value of a term that settles the result, whatever the others are
	method   string
	noun     string
}

var connectives = map[string]connective{
	operators.LogicalAnd: {token.LAND, false, "And", "all"},
	operators.LogicalOr:  {token.LOR, true, "Or", "some"},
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
	if len(all) > 1 && g.answerOneField(c, all) {
		return
	}
	var bools []operand     // terms that cannot fail, and are not tested yet
	var fallible []jen.Code // terms that have not decided, and may have failed
	for i, term := range all {
		last, start := i == len(all)-1, len(g.block)
		if last && fallible == nil && isBranching(term) && !g.cannotFail(term) {
			g.emit(c.exits(bools)...)
			g.answer(term)
			return
		}
		o := g.ahead(g.term(term))
		alone := last && fallible == nil && bools == nil
		if known, ok := o.knownNative().(bool); ok && known != c.decider && !alone {
			continue
		}
		if o.typ != goBool || len(g.block) > start { // earlier terms go before this one's work
			g.block = slices.Insert(g.block, start, c.exits(bools)...)
			bools = nil
		}
		switch {
		case o.typ == goBool:
			bools = append(bools, o)
		case last && fallible == nil:
			g.reply(o)
			return
		default:
			result := g.hold(term, o)
			fallible = append(fallible, result.value())
			if !last {
				g.emit(c.exit(result.is(c.decider)))
			}
		}
	}
	if fallible == nil {
		g.answerBools(c, bools)
		return
	}
	g.emit(c.exits(bools)...)
	result := jen.Add(fallible[0])
	for _, term := range fallible[1:] {
		result.Dot(c.method).Call(term)
	}
	g.reply(operand{expr: result})
}

func isBranching(e ast.Expr) bool {
	return isCall(e, operators.LogicalAnd) || isCall(e, operators.LogicalOr) || isCall(e, operators.Conditional)
}

// hold returns a variable with o, which is the value of term.
func (g *generator) hold(term ast.Expr, o operand) operand {
	if o.simple {
		return o
	}
	name := g.termName(term)
	g.emit(jen.Id(name).Op(":=").Add(o.value()))
	return named(name, boxed)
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

// junction is && or || inside an expression: Go's own operator if no term can fail, and otherwise a variable.
func (g *generator) junction(e ast.Expr) operand {
	operator := e.AsCall().FunctionName()
	c, typ, allKnown := connectives[operator], goBool, true
	var branches []branch
	var bools []operand // the terms that are plain Go expressions
	for i, term := range terms(e, operator) {
		var b branch
		if i == 0 { // control always reaches it
			b.operand = g.expr(term)
		} else {
			b = g.branch(term)
		}
		branches = append(branches, b)
		allKnown = allKnown && b.known != nil
		if b.typ != goBool {
			typ = boxed
		} else if b.statements == nil {
			bools = append(bools, b.operand)
		}
	}
	if allKnown {
		o := branches[0].operand
		for _, b := range branches[1:] {
			o = g.invoke(e, c.method, o, b.operand)
		}
		return o
	}
	if len(bools) == len(branches) {
		if joined, ok := join(c.operator, bools); ok {
			return joined
		}
	}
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
