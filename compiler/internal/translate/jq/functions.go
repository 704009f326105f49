package jq

import "github.com/dave/jennifer/jen"

// inlined reports whether f's body is written at each call, where its
// arguments can follow paths. Other functions become Go closures.
func (f *function) inlined() bool { return !f.byValue && !f.recursive }

// following stands for any operand that has a path.
var following = operand{path: new(path)}

// defineFunction returns s with f in it.
func (g *generator) defineFunction(f *function, s *scope) *scope {
	s = s.with(scopeKey{function: f}, meaning{})
	s.scope = s
	if f.inlined() {
		return s
	}
	defer g.at(f.body)()
	in, params, signature, inner := g.header(f, operand{}, s)
	if f.single {
		s.local = g.declare(f.name, jen.Func().Params(signature...).Params(val("Value"), jen.Error()))
		g.set(s.local, g.valueClosure(params, func() (result jen.Code) {
			g.framed(func() { result = g.one(f.body, in, inner).code })
			return result
		}))
	} else {
		s.local = g.declare(f.name, jen.Func().Params(append(signature, yieldType(in))...).Error())
		g.set(s.local, g.generatorClosure(f.body, in, params, inner))
	}
	return s
}

// follower returns the form of a recursive function that follows paths. It is
// written where it is called, since most bodies could not be written so.
func (g *generator) follower(f *function, m meaning) *local {
	if m.follow != nil {
		return m.follow
	}
	s := m.scope.with(scopeKey{function: f}, m)
	in, params, signature, inner := g.header(f, following, s)
	s.follow = g.declare(f.name, jen.Func().Params(append(signature, yieldType(in))...).Error())
	g.set(s.follow, g.generatorClosure(f.body, in, params, inner))
	return s.follow
}

// header returns the input, parameters and parameter types of a closure for f, and the scope of its body.
func (g *generator) header(f *function, like operand, s *scope) (in operand, params, signature []jen.Code, inner *scope) {
	in, params = g.parameters("in", like)
	signature = types(in)
	add := func(hint string, typ jen.Code) *local {
		l := g.newLocal(hint)
		params, signature = append(params, l.code().Add(typ)), append(signature, typ)
		return l
	}
	for _, p := range f.params {
		if f.byValue {
			s = s.bind(p.variable, held(add(p.name, val("Value"))))
			continue
		}
		s = s.with(scopeKey{parameter: p}, meaning{local: add(p.name, rt("Filter"))})
		if p.followed {
			s.follow = add(p.name, rt("PathFilter"))
		}
	}
	return in, params, signature, s
}

func yieldType(like operand) jen.Code {
	if like.path != nil {
		return jen.Func().Params(types(like)...).Error()
	}
	return rt("Yield")
}

func (g *generator) generatorClosure(body node, in operand, params []jen.Code, s *scope) jen.Code {
	yield := g.newLocal("yield")
	return g.closure(append(params, yield.code().Add(yieldType(in))), func() {
		g.framed(func() { g.emit(body, in, s, g.calling(yield)) })
	})
}

// form returns the closure of a parameter that takes operands like like, or nil.
func (m meaning) form(like operand) *local {
	if like.path != nil {
		return m.follow
	}
	return m.local
}

// filter returns n as a jq.Filter, or if like has a path, as a jq.PathFilter.
func (g *generator) filter(n node, like operand, s *scope) jen.Code {
	if p, ok := n.(*callParameter); ok {
		if l := s.find(scopeKey{parameter: p.parameter}).form(like); l != nil {
			return l.code()
		}
	}
	in, params := g.parameters("in", like)
	return g.generatorClosure(n, in, params, s)
}

func (g *generator) call(n *call, in operand, s *scope, k sink) {
	f := n.function
	m := s.find(scopeKey{function: f})
	inner := m.scope
	switch {
	case f.inlined():
		for i, p := range f.params {
			inner = inner.with(scopeKey{parameter: p}, meaning{inline: n.args[i], scope: s})
		}
		g.emit(f.body, in, inner, k)
	case in.path == nil:
		g.arguments(n, in, s, func(args []jen.Code) {
			if f.single {
				k.take(held(g.obtain("result", m.local.code().Call(args...))))
			} else {
				g.check(m.local.code().Call(append(args, g.callback(k, in))...))
			}
		})
	case f.recursive:
		follower := g.follower(f, m)
		g.join(n, in, k, func(k sink) {
			g.arguments(n, in, s, func(args []jen.Code) { g.check(follower.code().Call(append(args, g.callback(k, in))...)) })
		})
	default:
		g.operands(n.args, in, s, func(args []operand) {
			for i, p := range f.params {
				inner = inner.bind(p.variable, args[i])
			}
			g.emit(f.body, in, inner, k)
		})
	}
}

// arguments calls use with each list of arguments for the closure of a function.
func (g *generator) arguments(n *call, in operand, s *scope, use func([]jen.Code)) {
	if n.function.byValue {
		g.operands(n.args, in, s, func(args []operand) { use(append(in.arguments(), codes(args)...)) })
		return
	}
	args := in.arguments()
	for i, p := range n.function.params {
		args = append(args, g.filter(n.args[i], operand{}, s))
		if p.followed {
			args = append(args, g.filter(n.args[i], following, s))
		}
	}
	use(args)
}

func (g *generator) callParameter(n *callParameter, in operand, s *scope, k sink) {
	switch m := s.find(scopeKey{parameter: n.parameter}); {
	case m.inline != nil:
		g.emit(m.inline, in, m.scope, k)
	case m.form(in) == nil:
		n.parameter.followed, g.outdated = true, true
	default:
		g.check(m.form(in).code().Call(append(in.arguments(), g.callback(k, in))...))
	}
}
