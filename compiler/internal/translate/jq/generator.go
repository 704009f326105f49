package jq

import (
	"cmp"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// Bounds on generated code. A program past one is interpreted.
const (
	maxNesting   = 64   // of Go loops and closures
	maxBranches  = 400  // nested ifs, as a chain of elif makes
	maxTerms     = 4000 // Go takes minutes over much longer functions
	termsPerByte = 16   // of source, which only inlined functions can exceed
)

// A generator writes the Go for one program.
//
// Code for a node is written around that of its consumer, which a sink adds.
// A node that yields exactly one output calls its sink once, in the block where
// it began, so such nodes make straight-line code.
type generator struct {
	writer
	*program
	unit        *translate.Unit
	name        string
	decls       []jen.Code
	reads       [][]string
	terms       int    // written so far
	parted      int    // how many of them are in finished parts, which are functions of their own
	outdated    bool   // a parameter turned out to be followed, after calls were written without that
	interpreted string // why the code is of no use
}

// A sink adds the code that consumes one output.
type sink struct {
	take  func(operand)
	cheap bool   // its code is short enough to repeat
	safe  bool   // its code raises nothing that try could catch
	yield *local // the function that it calls, if that is all it does
}

func then(take func(operand)) sink { return sink{take: take} }

// simple returns a sink that is cheap and safe.
func simple(take func(operand)) sink { return sink{take: take, cheap: true, safe: true} }

func newGenerator(p *program, unit *translate.Unit, name string) *generator {
	return &generator{writer: writer{names: map[string]int{}, place: p.start, firstPlace: p.start}, program: p, unit: unit, name: name}
}

// function returns the statements that run once and those that run for each message.
func (g *generator) function(out output) (setup, body []jen.Code) {
	var s *scope
	setup = g.nested(func() {
		for i, v := range g.refs {
			s = s.bind(v, held(g.define(v.name, g.src.slots[i].code())))
		}
	}).statements
	program := g.closure(nil, func() {
		if g.messageFields != nil {
			s = s.bind(g.message, held(g.define("fields", rt("Message").Call(append([]jen.Code{jen.Id("msg")}, literals(g.messageFields)...)...))))
		}
		g.stream(g.root, operand{code: jen.Id("doc").Dot("Root").Call(), rooted: true}, s, func() { g.add(run("End")) })
	})
	mentions := g.excuseUnused(jen.Block(setup...).Add(program))

	var options []jen.Code
	if out.all {
		options = append(options, jen.Id("All").Op(":").True())
	}
	if out.verbatim {
		options = append(options, jen.Id("Verbatim").Op(":").True())
	}
	if len(g.refs) > 0 {
		options = append(options, jen.Id("Private").Op(":").True())
	}
	if mentions["doc"] == 0 {
		return setup, []jen.Code{
			jen.Id("run").Op(":=").Add(rt("Run").Values(options...)),
			jen.Return(run("DoWithoutInput", jen.Id("dst"), jen.Id("msg").Dot("Body").Call(), program)),
		}
	}
	return setup, []jen.Code{
		jen.List(jen.Id("run"), jen.Id("doc")).Op(":=").List(rt("Run").Values(options...), g.unit.Doc()),
		jen.Return(run("Do", jen.Id("dst"), jen.Id("msg").Dot("Body").Call(), jen.Id("doc"), program)),
	}
}

func (g *generator) unsupported(construct string) { g.interpreted = cmp.Or(g.interpreted, construct) }

// admit counts a term, and reports whether to go on.
func (g *generator) admit() bool {
	if g.terms++; g.terms > termsPerByte*(len(g.src.text)+len(g.linked))+64 {
		g.unsupported("functions that grow too large when inlined")
	}
	if g.terms-g.parted > maxTerms {
		g.unsupported("a very long program")
	}
	if g.depth-g.branches > maxNesting || g.branches > maxBranches {
		g.unsupported("very deep nesting")
	}
	return g.interpreted == ""
}

// one returns the output of a node that yields exactly one.
func (g *generator) one(n node, in operand, s *scope) operand {
	out := in // stands in once the program is known to be interpreted
	g.emit(n, in, s, then(func(o operand) { out = o }))
	return out
}

// operands calls use for each combination of outputs. The first node varies slowest.
func (g *generator) operands(nodes []node, in operand, s *scope, use func([]operand)) {
	if len(nodes) > 1 && entries(nodes...) > partSize && g.counts.single(nodes...) {
		use(g.inArray(nodes, in, s))
		return
	}
	var rest func(done []operand)
	rest = func(done []operand) {
		for len(done) < len(nodes) && g.counts.single(nodes[len(done)]) {
			done = append(done, g.one(nodes[len(done)], in.plain(), s))
		}
		if len(done) == len(nodes) {
			use(done)
			return
		}
		g.emit(nodes[len(done)], in.plain(), s, then(func(o operand) { rest(append(done, o)) }))
	}
	rest(nil)
}

// operandsBackward is operands with the last node varying slowest.
func (g *generator) operandsBackward(nodes []node, in operand, s *scope, use func([]operand)) {
	nodes = slices.Clone(nodes)
	slices.Reverse(nodes)
	g.operands(nodes, in, s, func(operands []operand) {
		operands = slices.Clone(operands)
		slices.Reverse(operands)
		use(operands)
	})
}

func codes(operands []operand) []jen.Code {
	list := make([]jen.Code, len(operands))
	for i, o := range operands {
		list[i] = o.code
	}
	return list
}

// parameters returns those of a function that takes operands like like.
func (g *generator) parameters(hint string, like operand) (operand, []jen.Code) {
	o := held(g.newLocal(hint))
	params := []jen.Code{o.local.code().Add(val("Value"))}
	if like.path != nil {
		o.path = &path{base: g.newLocal("path")}
		params = append(params, o.path.base.code().Add(rt("Path")))
	}
	return o, params
}

// variable declares a place for operands like like.
func (g *generator) variable(hint string, like operand) operand {
	o := held(g.declare(hint, val("Value")))
	if like.path != nil {
		o.path = &path{base: g.declare("path", rt("Path"))}
	}
	return o
}

// copyOf defines a variable that starts as o.
func (g *generator) copyOf(hint string, o operand) operand {
	c := held(g.define(hint, o.code))
	if o.path != nil {
		c.path = &path{base: g.define("path", o.path.code())}
	}
	return c
}

func (g *generator) store(variable, o operand) {
	if o.local != variable.local {
		g.set(variable.local, o.code)
	}
	if variable.path != nil && o.path != nil {
		g.set(variable.path.base, o.path.code())
	}
}

// calling returns the sink that passes outputs to a function.
func (g *generator) calling(f *local) sink {
	return sink{cheap: true, yield: f, take: func(o operand) { g.check(f.code().Call(o.arguments()...)) }}
}

// callback returns k as a function.
func (g *generator) callback(k sink, like operand) jen.Code {
	if k.yield != nil {
		return k.yield.code()
	}
	o, params := g.parameters("v", like)
	return g.closure(params, func() { g.metered(0, func() { k.take(o) }) })
}

// shared returns a cheap sink that does what k does.
func (g *generator) shared(k sink, like operand) sink {
	if k.cheap {
		return k
	}
	return g.calling(g.define("next", g.callback(k, like)))
}

// join is for a node whose code gives outputs in several places. It hands body
// a cheap sink, so that k's code is written once.
func (g *generator) join(n node, in operand, k sink, body func(sink)) {
	if k.cheap || g.counts.many(n) {
		body(g.shared(k, in))
		return
	}
	g.gather(n, in, k, body)
}

// gather runs body, and then gives k its last output, if it had one.
func (g *generator) gather(n node, in operand, k sink, body func(sink)) {
	result := g.variable("result", in)
	if g.counts.single(n) {
		body(simple(func(o operand) { g.store(result, o) }))
		k.take(result)
		return
	}
	found := g.define("found", jen.False())
	body(simple(func(o operand) {
		g.store(result, o)
		g.set(found, jen.True())
	}))
	g.choose(found.code(), func() { k.take(result) }, nil)
}

// metered counts body's terms as work each time it runs, unless there are fewer than free.
func (g *generator) metered(free int, body func()) {
	room, before := jen.Null(), g.terms
	g.add(room)
	body()
	if terms := g.terms - before; terms == 0 && free == 0 {
		room.Add(run("Step"))
	} else if terms >= free {
		room.Add(run("Steps", jen.Lit(terms)))
	}
}

// framed counts body's terms as work and as stack.
func (g *generator) framed(body func()) {
	terms, before := jen.Null(), g.terms
	g.add(run("Enter", terms))
	g.add(jen.Defer().Add(run("Leave", terms)))
	body()
	terms.Lit(g.terms - before)
}
