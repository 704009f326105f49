package cel

import (
	"fmt"
	goast "go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// termsPerLine is the most terms of && or || that stand on one line.
const termsPerLine = 3

// join writes bools with Go's && or ||. It reports false if there are too many, or if go vet would object.
func join(operator token.Token, bools []operand) (operand, bool) {
	if len(bools) == 1 {
		return bools[0], true
	}
	joined := new(jen.Statement)
	for i, o := range bools {
		if i > 0 {
			joined.Op(operator.String())
		}
		if i > 0 && len(bools) > termsPerLine {
			joined.Line()
		}
		if o.joined {
			joined.Parens(o.expr)
		} else {
			joined.Add(o.expr)
		}
	}
	o := operand{expr: joined, typ: goBool, infix: true, joined: true}
	return o, len(bools) <= partSize && passesVet(operator, joined)
}

// passesVet reports false for the chains that are valid CEL and that go vet takes for
// mistakes: those that repeat a term, and the likes of x == 1 && x == 2 or x != 1 || x != 2.
func passesVet(operator token.Token, chain *jen.Statement) bool {
	parsed, err := parser.ParseExpr(fmt.Sprintf("%#v", chain))
	if err != nil {
		return false
	}
	suspect := map[token.Token]token.Token{token.LAND: token.EQL, token.LOR: token.NEQ}[operator]
	seen := map[string]bool{}
	isNew := func(e goast.Expr) bool {
		_, isLiteral := e.(*goast.BasicLit)
		text := types.ExprString(e)
		repeated := seen[text]
		seen[text] = true
		return isLiteral || !repeated
	}
	var passes func(goast.Expr) bool
	passes = func(e goast.Expr) bool {
		e = goast.Unparen(e)
		binary, ok := e.(*goast.BinaryExpr)
		switch {
		case ok && binary.Op == operator:
			return passes(binary.X) && passes(binary.Y)
		case ok && binary.Op == suspect:
			return isNew(binary.X) && isNew(binary.Y)
		}
		return isNew(e)
	}
	return passes(parsed)
}

// equalityTest takes apart field == literal and field != literal, either way round, for a field of the body.
func (g *generator) equalityTest(e ast.Expr) (keys []string, literal ast.Expr, ok bool) {
	if !isCall(e, operators.Equals) && !isCall(e, operators.NotEquals) {
		return nil, nil, false
	}
	field, literal := e.AsCall().Args()[0], e.AsCall().Args()[1]
	if field.Kind() == ast.LiteralKind {
		field, literal = literal, field
	}
	keys, ok = g.chain(field)
	return keys, literal, ok && len(keys) > 1 && keys[0] == "json" && !isPresenceTest(field) && literal.Kind() == ast.LiteralKind
}

// answerOneField answers for terms that all compare one field with literals, and
// reports false for any others. Such terms fail together or not at all.
func (g *generator) answerOneField(c connective, all []ast.Expr) bool {
	keys, _, _ := g.equalityTest(all[0])
	for _, term := range all {
		if own, _, ok := g.equalityTest(term); !ok || !slices.Equal(own, keys) {
			return false
		}
	}
	field := g.bodyField(keys)
	g.emit(jen.If(field.code().Dot("Failed").Call()).Block(jen.Return(jen.False(), field.code().Dot("Err").Call())))
	tests := make([]operand, len(all))
	for i, term := range all {
		_, literal, _ := g.equalityTest(term)
		tests[i] = operand{expr: field.code().Dot("Is").Call(g.ahead(g.expr(literal)).value()), typ: goBool}
		if isCall(term, operators.NotEquals) {
			tests[i] = tests[i].negated()
		}
	}
	g.answerBools(c, tests)
	return true
}

// answerBools returns the junction of terms that cannot fail.
func (g *generator) answerBools(c connective, bools []operand) {
	if joined, ok := join(c.operator, bools); ok {
		g.reply(joined)
		return
	}
	last := len(bools) - 1
	g.emit(c.exits(bools[:last])...)
	g.reply(bools[last])
}

// exits returns the statements that return if one of bools decides.
func (c connective) exits(bools []operand) []jen.Code {
	var tests []operand
	for _, o := range bools {
		if !c.decider {
			o = o.negated()
		}
		tests = append(tests, o)
	}
	if len(tests) > 1 {
		if joined, ok := join(token.LOR, tests); ok {
			tests = []operand{joined}
		}
	}
	var statements []jen.Code
	for _, test := range tests {
		statements = append(statements, c.exit(test.expr))
	}
	return statements
}

// exit returns the statement that returns the decider if test holds.
func (c connective) exit(test jen.Code) jen.Code {
	return jen.If(test).Block(jen.Return(jen.Lit(c.decider), jen.Nil()))
}

// cannotFail reports whether e is a Go bool that needs no statement. It translates e on the side.
func (g *generator) cannotFail(e ast.Expr) bool {
	own := *g.tree
	own.problems = nil
	trial := &generator{tree: &own, req: translate.Request{Unit: new(translate.Unit), NoFold: g.req.NoFold}, taken: map[string]bool{}}
	b := trial.branch(e)
	return b.typ == goBool && b.statements == nil
}
