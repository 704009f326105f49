package jq

import (
	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func (g *generator) first(n *first, in operand, s *scope, k sink) {
	if !g.counts.many(n.body) {
		g.emit(n.body, in, s, k)
		return
	}
	g.gather(n, in, k, func(k sink) { g.firstInto(n.body, in, s, k) })
}

// firstInto gives a cheap sink the first output of n.
func (g *generator) firstInto(n node, in operand, s *scope, k sink) {
	if !g.counts.many(n) {
		g.emit(n, in, s, k)
		return
	}
	g.check(rt("First").Call(g.closure(nil, func() {
		g.emit(n, in, s, sink{cheap: true, safe: k.safe, take: func(o operand) {
			k.take(o)
			g.exit(rt("Found").Call())
		}})
	})))
}

func (g *generator) countdown(n *countdown, in operand, s *scope, k sink) {
	left := g.define("left", g.one(n.from, in.plain(), s).code)
	sign := func(operator string) jen.Code {
		return run("Compare", left.code(), valueCode(value.Int(0))).Op(operator).Lit(0)
	}
	g.emit(n.body, in, s, then(func(o operand) {
		g.set(left, g.obtain("fewer", run("Subtract", left.code(), valueCode(value.Int(1)))).code())
		if n.stop == nil {
			g.choose(sign("<"), func() { k.take(o) }, nil)
			return
		}
		k.take(o)
		g.choose(sign("<="), func() { g.leave(n.stop, s) }, nil)
	}))
}

func (g *generator) loop(n *loop, in operand, s *scope, k sink) {
	k = g.shared(k, in)
	body := func(current operand, again sink) {
		g.emit(n.body, current, s.with(scopeKey{node: n}, meaning{again: again}), k)
	}
	if g.counts.many(n.feeds...) {
		current, params := g.parameters("v", in)
		visit := g.declare("visit", jen.Func().Params(types(in)...).Error())
		g.set(visit, g.closure(params, func() { g.framed(func() { body(current, g.calling(visit)) }) }))
		g.calling(visit).take(in)
		return
	}
	next, more := g.copyOf("upcoming", in), g.define("more", jen.True())
	g.add(jen.For(more.code()).Block(g.nested(func() {
		g.metered(0, func() {
			g.set(more, jen.False())
			body(g.copyOf("current", next), simple(func(o operand) {
				g.store(next, o)
				g.set(more, jen.True())
			}))
		})
	}).statements...))
}

// types returns the parameter types of a function that takes operands like like.
func types(like operand) []jen.Code {
	if like.path != nil {
		return []jen.Code{val("Value"), rt("Path")}
	}
	return []jen.Code{val("Value")}
}

func (g *generator) fold(n *fold, start, in operand, s *scope, k sink) {
	if n.extract == nil && !g.retries && g.counts.single(n.update) && g.edits(n.update) {
		state := g.define("state", rt("NewDraft").Call(start.code))
		g.match(n.pattern, in, s, func(s *scope) { g.edit(n.update, state, s) })
		k.take(g.copyOf("result", drafted(state)))
		return
	}
	state := g.copyOf("state", start)
	g.match(n.pattern, in, s, func(s *scope) {
		before := state
		if g.counts.many(n.update) {
			before = g.copyOf("before", state)
		}
		if n.extract == nil {
			g.emit(n.update, before, s, simple(func(o operand) { g.store(state, o) }))
			return
		}
		g.emit(n.update, before, s, then(func(o operand) {
			g.store(state, o)
			g.emit(n.extract, state, s, k)
		}))
	})
	if n.extract == nil {
		k.take(state)
	}
}
