package jq

import "github.com/dave/jennifer/jen"

// paths calls use with each output of n, with its path from in.
func (g *generator) paths(n node, in operand, s *scope, use func(operand)) {
	in.path = new(path)
	g.emit(n, in, s, then(use))
}

// places calls use with each path that an assignment sets.
func (g *generator) places(n *assign, in operand, s *scope, use func(jen.Code)) {
	if n.path == nil {
		g.paths(n.target, in, s, func(o operand) { use(o.path.code()) })
		return
	}
	var p path
	g.terms += len(n.path)
	for _, key := range n.path {
		p.keys = append(p.keys, g.literal(key).code)
	}
	use(p.code())
}

func address(l *local) jen.Code { return jen.Op("&").Id(l.name) }

func (g *generator) assign(n *assign, in operand, s *scope) operand {
	x, result := g.one(n.value, in, s), in
	if g.counts.single(n.target) {
		g.places(n, in, s, func(p jen.Code) { result = held(g.obtain("updated", run("With", in.code, p, x.code))) })
		return result
	}
	draft := g.define("draft", rt("NewDraft").Call(in.code))
	g.places(n, in, s, func(p jen.Code) { g.check(run("Set", address(draft), p, x.code)) })
	return g.copyOf("updated", drafted(draft))
}

func (g *generator) modify(n *modify, in operand, s *scope) operand {
	if g.counts.single(n.target, n.update) {
		result := in
		g.paths(n.target, in, s, func(old operand) {
			x := g.one(n.update, old.plain(), s)
			result = held(g.obtain("updated", run("With", in.code, old.path.code(), x.code)))
		})
		return result
	}
	draft := g.define("draft", rt("NewDraft").Call(in.code))
	var dropped *local // the paths where the update has no output
	if !g.counts.single(n.update) {
		dropped = g.declare("dropped", jen.Index().Add(val("Value")))
	}
	g.paths(n.target, in, s, func(o operand) {
		p := g.define("path", o.path.code()).code()
		old := held(g.obtain("old", run("Get", address(draft), p)))
		set := func(x operand) { g.check(run("Set", address(draft), p, x.code)) }
		if dropped == nil {
			set(g.one(n.update, old, s))
			return
		}
		found := g.define("found", jen.False())
		g.firstInto(n.update, old, s, sink{cheap: true, take: func(x operand) {
			set(x) // here, where its error reaches a ?// in the update
			g.set(found, jen.True())
		}})
		g.choose(found.code(), nil, func() {
			g.set(dropped, run("Append", dropped.code(), val("Array").Call(run("Extend", p))))
		})
	})
	if dropped == nil {
		return g.copyOf("updated", drafted(draft))
	}
	return held(g.obtain("updated", run("DelPaths", drafted(draft).code, val("Array").Call(dropped.code()))))
}

// edits reports whether the update of a reduce, which yields exactly one
// output, gains from having its state in a draft.
func (g *generator) edits(n node) bool {
	switch n := n.(type) {
	case *pipe:
		return g.edits(n.left) || g.edits(n.right)
	case *branch:
		return g.edits(n.then) || g.edits(n.otherwise)
	case *bind:
		return g.edits(n.body)
	case *assign:
		return g.counts.single(n.target)
	case *modify:
		return g.counts.single(n.target, n.update)
	case *native:
		if n.method == "Add" && n.operands[0] == dot {
			_, merges := n.operands[1].(*object)
			return merges
		}
	}
	return false
}

// edit applies such an update to the state in place.
func (g *generator) edit(n node, state *local, s *scope) {
	in := drafted(state)
	if !g.edits(n) {
		if n != dot {
			g.set(state, rt("NewDraft").Call(g.one(n, in, s).code))
		}
		return
	}
	switch n := n.(type) {
	case *pipe:
		g.edit(n.left, state, s)
		g.edit(n.right, state, s)
	case *branch:
		g.decide(n, in, s, func(arm node) { g.edit(arm, state, s) })
	case *bind:
		g.match(n.pattern, in, s, func(s *scope) { g.edit(n.body, state, s) })
	case *assign:
		x := g.one(n.value, in, s)
		g.places(n, in, s, func(p jen.Code) { g.check(run("Set", address(state), p, x.code)) })
	case *modify:
		g.paths(n.target, in, s, func(old operand) {
			g.check(run("Set", address(state), old.path.code(), g.one(n.update, old.plain(), s).code))
		})
	case *native:
		g.check(run("AddTo", address(state), g.one(n.operands[1], in, s).code))
	}
}
