package jq

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func truthy(o operand) jen.Code { return rt("Truthy").Call(o.code) }

// test calls use with a Go condition for each output of n. It may be used once.
func (g *generator) test(n node, in operand, s *scope, use func(jen.Code)) {
	if !g.admit() {
		return
	}
	in = in.plain()
	switch n := n.(type) {
	case *compare:
		g.operandsBackward([]node{n.left, n.right}, in, s, func(sides []operand) {
			use(run("Compare", codes(sides)...).Op(n.operator).Lit(0))
		})
		return
	case *not:
		g.test(n.operand, in, s, func(c jen.Code) { use(jen.Op("!").Parens(c)) })
		return
	case *ofKind:
		c := jen.Null()
		for i, kind := range n.kinds {
			if i > 0 {
				c.Op("||")
			}
			c.Add(in.code).Dot("Kind").Call().Op("==").Add(kindCode(kind))
		}
		use(c)
		return
	case *native:
		if n.shape == predicate {
			use(run(n.method, in.code))
			return
		}
	case *logic:
		if g.counts.single(n) {
			g.test(n.left, in, s, func(c jen.Code) { use(g.shortCircuit(n, c, in, s)) })
			return
		}
	}
	g.emit(n, in, s, then(func(o operand) { use(truthy(o)) }))
}

func kindCode(kind value.Kind) jen.Code {
	name := strings.TrimSuffix(kind.String(), "ean")
	return val("Kind" + strings.ToUpper(name[:1]) + name[1:])
}

func (g *generator) shortCircuit(n *logic, left jen.Code, in operand, s *scope) jen.Code {
	holds := g.define("holds", left)
	right := func() { g.test(n.right, in, s, func(c jen.Code) { g.set(holds, c) }) }
	if n.and {
		g.choose(holds.code(), right, nil)
	} else {
		g.choose(holds.code(), nil, right)
	}
	return holds.code()
}

// branches spells out and or or, for operands that generate.
func (n *logic) branches() node {
	if n.and {
		return when(n.left, when(n.right, yes, no), no)
	}
	return when(n.left, yes, when(n.right, yes, no))
}

func (g *generator) boolean(n node, in operand, s *scope, k sink) {
	g.test(n, in, s, func(c jen.Code) { k.take(held(g.define("truth", val("Bool").Call(c)))) })
}

// decide writes an if statement for each output of n's condition.
func (g *generator) decide(n *branch, in operand, s *scope, arm func(node)) {
	then, otherwise := func() { arm(n.then) }, func() { arm(n.otherwise) }
	if n.otherwise == nothing {
		otherwise = nil
	} else if n.then == nothing {
		then = nil
	}
	g.test(n.condition, in, s, func(c jen.Code) { g.choose(c, then, otherwise) })
}

func (g *generator) branch(n *branch, in operand, s *scope, k sink) {
	body := func(k sink) { g.decide(n, in, s, func(arm node) { g.emit(arm, in, s, k) }) }
	if n.then == nothing || n.otherwise == nothing {
		body(k)
	} else {
		g.join(n, in, k, body)
	}
}

// alternative takes a cheap sink.
func (g *generator) alternative(n *alternative, in operand, s *scope, k sink) {
	right := func() { g.emit(n.right, in, s, k) }
	if g.counts.single(n.left) {
		left := g.one(n.left, in, s)
		g.choose(truthy(left), func() { k.take(left) }, right)
		return
	}
	found := g.define("found", jen.False())
	g.emit(n.left, in, s, then(func(o operand) {
		g.choose(truthy(o), func() {
			g.set(found, jen.True())
			k.take(o)
		}, nil)
	}))
	g.choose(found.code(), nil, right)
}

// try takes a cheap sink.
func (g *generator) try(n *try, in operand, s *scope, k sink) {
	inside := k
	if !k.safe {
		next := k.yield
		if next == nil {
			next = g.define("next", g.callback(k, in))
		}
		inside = sink{cheap: true, take: func(o operand) { g.check(rt("Pass").Call(next.code().Call(o.arguments()...))) }}
	}
	attempt := run("Try", g.closure(nil, func() { g.emit(n.body, in, s, inside) }))
	failure := jen.Err().Op("!=").Nil()
	if n.handler == nil {
		g.add(jen.If(jen.List(jen.Id("_"), jen.Id("_"), jen.Err()).Op(":=").Add(attempt), failure).Block(g.fail(jen.Err())))
		return
	}
	if r, raises := n.handler.(*raise); in.path != nil && n.handler != nothing && (!raises || lookups(r.value) > 0) {
		g.unsupported("catch where a path is expected")
	}
	caught, failed := g.newLocal("caught"), g.newLocal("failed")
	target := caught.code()
	caught.excuse = func() { *target = *jen.Id("_") }
	g.add(jen.List(target, failed.code(), jen.Err()).Op(":=").Add(attempt))
	g.add(jen.If(failure).Block(g.fail(jen.Err())))
	g.choose(failed.code(), func() { g.emit(n.handler, held(caught), s, k) }, nil)
}

func (g *generator) raise(n *raise, in operand, s *scope, k sink) {
	if in.path != nil && lookups(n.value) > 1 {
		g.unsupported("error with a computed message where a path is expected")
	}
	g.emit(n.value, in.plain(), s, then(func(o operand) {
		raise := "Raise"
		if _, own := n.value.(*literal); own {
			raise = "RaiseOwn"
		}
		g.exit(g.located("", rt(raise).Call(o.code)))
		unreached(in, k)
	}))
}

// lookups counts the paths that the message of an error follows from its input,
// or returns more than one if it cannot tell. gojq follows them as part of an
// enclosing path, so it fails on a second one, with an error of its own.
func lookups(nodes ...node) (total int) {
	const unknown = 2
	for _, n := range nodes {
		switch n := n.(type) {
		case *identity, *literal, *read:
		case *field:
			total++
			if n.target != dot {
				return unknown
			}
		case *pipe:
			total += lookups(n.left) + unknown*lookups(n.right)
		case *object:
			total += lookups(n.keys...) + lookups(n.values...)
		case *native:
			if !slices.Contains([]string{"Concat", "Add", "ToString", "ToJSON", "Type", "Length"}, n.method) {
				return unknown
			}
			total += lookups(n.operands...)
		default:
			return unknown
		}
	}
	return min(total, unknown)
}

func (g *generator) leave(l *label, s *scope) {
	g.exit(s.find(scopeKey{node: l}).local.code().Dot("Break").Call())
}

// match calls body with the variables of each match of p.
func (g *generator) match(p pattern, in operand, s *scope, body func(*scope)) {
	g.bindings(p.bindings, in.plain(), s, func(s *scope) {
		if p.alternatives == nil {
			body(s)
			return
		}
		var params, attempts []jen.Code
		inner := s
		for _, v := range p.variables {
			o, param := g.parameters(v.name, operand{})
			params, inner, s = append(params, param...), inner.bind(v, o), s.bind(v, g.literal(value.Null))
		}
		matched := g.define("matched", g.closure(params, func() { g.metered(0, func() { body(inner) }) }))
		for _, alternative := range p.alternatives {
			attempts = append(attempts, g.closure(nil, func() {
				g.bindings(alternative, in.plain(), s, func(s *scope) {
					var args []jen.Code
					for _, v := range p.variables {
						g.terms++
						args = append(args, s.find(scopeKey{variable: v}).operand.code)
					}
					g.check(matched.code().Call(args...))
				})
			}))
		}
		g.check(run("Alternatives", attempts...))
	})
}

func (g *generator) bindings(list []binding, in operand, s *scope, body func(*scope)) {
	if len(list) == 0 {
		body(s)
		return
	}
	g.emit(list[0].source, in, s, then(func(o operand) {
		if o.draft != nil { // the variable outlives the next edit
			o = g.copyOf(list[0].variable.name, o)
		}
		g.bindings(list[1:], in, s.bind(list[0].variable, o), body)
	}))
}
