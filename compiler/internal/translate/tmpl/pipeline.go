package tmpl

import (
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

func (t *translator) pipeline(pipe *parse.PipeNode) operand {
	op := t.commands(pipe)
	if len(pipe.Decl) > 0 {
		op = t.settle(pipe.Decl[0].Ident[0], op)
		t.setVariables(pipe, op)
	}
	return op
}

// commands is pipeline without the variables.
func (t *translator) commands(pipe *parse.PipeNode) operand {
	var piped []operand
	for _, cmd := range pipe.Cmds {
		op := t.command(invocation{args: cmd.Args[1:], piped: piped, at: t.span(cmd)}, cmd.Args[0])
		op.at, op.item = t.span(cmd), false
		piped = []operand{op}
	}
	return piped[0]
}

// An invocation is the arguments that a command gives to its first word.
type invocation struct {
	name  string
	args  []parse.Node
	piped []operand // the last argument, if a pipe supplies one
	at    translate.Span
}

func (c invocation) count() int { return len(c.args) + len(c.piped) }

func (t *translator) arguments(c invocation) []operand {
	var ops []operand
	for _, n := range c.args {
		ops = append(ops, t.argument(n))
	}
	return append(ops, c.piped...)
}

func (t *translator) argument(n parse.Node) operand {
	op := null
	if n.Type() != parse.NodeNil {
		op = t.command(invocation{at: t.span(n)}, n)
	}
	op.at = t.span(n)
	return op
}

func (t *translator) command(c invocation, word parse.Node) operand {
	at := t.span(word)
	switch n := word.(type) {
	case *parse.FieldNode:
		return t.fields(t.dot, n.Ident, at, c)
	case *parse.ChainNode:
		op := t.load(t.argument(n.Node))
		return t.fields(op, n.Field, at, c)
	case *parse.VariableNode:
		if len(n.Ident) > 1 {
			return t.fields(t.variable(n), n.Ident[1:], at, c)
		}
	case *parse.IdentifierNode:
		if _, ok := t.reference(n); !ok {
			c.name = n.Ident
			return t.call(c)
		}
	}
	if c.count() > 0 {
		return t.notAFunction(at)
	}
	return t.term(word)
}

func (t *translator) notAFunction(at translate.Span) operand {
	return t.mistake(at, "a function comes first, or after a |", "%s is not a function, and takes no arguments", t.req.Text[at.From:at.To])
}

func (t *translator) term(word parse.Node) operand {
	switch n := word.(type) {
	case *parse.DotNode:
		return t.dot
	case *parse.VariableNode:
		return t.variable(n)
	case *parse.PipeNode:
		return t.pipeline(n)
	case *parse.BoolNode:
		return operand{kind: kindBool, code: jen.Lit(n.True), settled: true}
	case *parse.NumberNode:
		return t.number(n)
	case *parse.StringNode:
		return t.quoted(n)
	case *parse.IdentifierNode:
		use, _ := t.reference(n)
		if use.Secret {
			return operand{kind: kindString, code: jen.Id(use.Ident()), settled: true}
		}
		return operand{code: jen.Qual(translate.ValuePackage, "Retype").Call(jen.Id(use.Ident())), loops: constant, ref: &use.Ref}
	}
	return t.mistake(t.span(word), "", "%s is not a command", word)
}

func (t *translator) variable(n *parse.VariableNode) operand {
	v, ok := t.lookUp(n)
	switch {
	case !ok:
		return null
	case t.midAction: // a later argument may change it
		return t.settle(v.name, v.value)
	}
	return v.value
}

// number types a literal by its spelling, as Go does an untyped constant.
func (t *translator) number(n *parse.NumberNode) operand {
	fraction := ".eE"
	if spelling := strings.ToLower(n.Text); strings.HasPrefix(spelling, "0x") {
		fraction = "pP"
	}
	switch {
	case n.IsComplex:
		return t.mistake(t.span(n), "", "templates have no complex numbers")
	case n.IsFloat && n.Text[0] != '\'' && strings.ContainsAny(n.Text, fraction):
		return operand{code: makeValue("Float", jen.Lit(n.Float64)), settled: true, loops: constant}
	case n.IsInt:
		return integer(n.Int64)
	}
	return t.mistake(t.span(n), "", "%s does not fit in 64 bits", n.Text)
}

// quoted returns a string literal, with the values of any references in it.
func (t *translator) quoted(n *parse.StringNode) operand {
	at := t.span(n)
	if len(t.within(at)) == 0 {
		return literal(n.Text)
	}
	quote, sum := n.Quoted[:1], jen.Null()
	pieces := t.pieces(translate.Span{From: at.From + 1, To: at.To - 1})
	for i, p := range pieces {
		if i > 0 {
			sum.Op("+")
		}
		if p.use != nil {
			sum.Id(p.use.Ident())
			continue
		}
		text, _ := strconv.Unquote(quote + p.text + quote) // the parser has checked the whole
		sum.Lit(text)
	}
	return operand{kind: kindString, code: sum, settled: len(pieces) == 1}
}
