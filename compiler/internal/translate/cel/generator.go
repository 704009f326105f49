package cel

import (
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A generator writes the function for one expression.
type generator struct {
	*tree
	req   translate.Request
	decls []jen.Code // at package level
	setup []jen.Code // run once, with the values of references
	block []jen.Code // the statements being written
	loops []*loop    // those around the block, outermost first
	taken map[string]bool

	// Both are by [fieldID].
	readCounts map[string]int    // how often the function reads each field
	inScope    map[string]string // the variables that hold fields in the block

	budgeted bool
}

// reserved are the names that generated functions use without declaring them
// as locals. The rest have a capital or an underscore, and are kept apart by [generator.compound].
var reserved = []string{
	"budget", "cel", "err", "init", "interpreter", "main", "math", "message", "msg", "regexp", "strings", "value", "zone",
}

// local returns a new name for a variable, as near to a wish as it can be.
func (g *generator) local(wish string) string { return g.unique(localBase(wish)) }

func localBase(wish string) string {
	base := strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(wish))
	if !token.IsIdentifier(base) || slices.Contains(reserved, base) || types.Universe.Lookup(base) != nil ||
		types.Universe.Lookup(base+"64") != nil {
		return "item"
	}
	return base
}

func (g *generator) unique(base string) string {
	name := base
	for n := 2; g.taken[name] || name == g.req.Func; n++ {
		name = base + strconv.Itoa(n)
	}
	g.taken[name] = true
	return name
}

func (g *generator) emit(statements ...jen.Code) { g.block = append(g.block, statements...) }

// nested returns the statements that write emits.
func (g *generator) nested(write func()) []jen.Code {
	outer, outerScope := g.block, g.inScope
	g.block, g.inScope = nil, map[string]string{}
	maps.Copy(g.inScope, outerScope)
	write()
	inner := g.block
	g.block, g.inScope = outer, outerScope
	return inner
}

// declare computes an expression at its stage, and returns the name that holds it.
func (g *generator) declare(noun string, at stage, expr jen.Code) *jen.Statement {
	if at == constant {
		name := g.req.Unit.Claim(g.req.Func, noun)
		g.decls = append(g.decls, jen.Var().Id(name).Op("=").Add(expr))
		return jen.Id(name)
	}
	name := g.local(noun)
	if statement := jen.Id(name).Op(":=").Add(expr); at == start {
		g.setup = append(g.setup, statement)
	} else {
		g.emit(statement)
	}
	return jen.Id(name)
}

// accumulator returns a variable of a type that starts as o.
func (g *generator) accumulator(noun string, o operand, typ goType) operand {
	if o.spare && o.typ == typ {
		return o
	}
	return operand{expr: g.declare(noun, perMessage, g.ahead(o).as(typ)), typ: typ, simple: true, spare: true}
}

// ahead moves the work of an operand out of the function, if it needs no message.
func (g *generator) ahead(o operand) operand {
	if o.stage != perMessage && o.typ == boxed && !o.simple {
		o.expr, o.simple = g.declare("operand", o.stage, o.expr), true
	}
	return o
}

// charged counts an operand against the budget, if it stands in a loop.
func (g *generator) charged(method string, o operand) operand {
	if len(g.loops) == 0 || o.stage != perMessage {
		return o
	}
	return operand{expr: jen.Id("budget").Dot(method).Call(o.value())}
}

// function returns the body of the condition.
func (g *generator) function() []jen.Code { return g.functionOf(g.Expr()) }

func (g *generator) functionOf(e ast.Expr) []jen.Code {
	g.readCounts = g.countReads(e)
	body := g.nested(func() { g.answer(e) })
	g.readCounts = nil // a guard's read stands in another function
	if g.budgeted {
		return append([]jen.Code{jen.Var().Id("budget").Qual(runtimePackage, "Budget"), jen.Defer().Id("budget").Dot("Release").Call()}, body...)
	}
	return body
}
