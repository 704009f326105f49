package jq

import "github.com/dave/jennifer/jen"

// inlined reports whether f's body is written at each call, where its
// arguments can follow paths. Other functions become Go closures.
func (f *function) inlined() bool { return !f.byValue && !f.recursive }

// defineFunction returns s with f in it.
func (g *generator) defineFunction(f *function, s *scope) *scope {
	s = s.with(scopeKey{function: f}, meaning{})
	if s.scope = s; f.inlined() {
		return s
	}
	in, params := g.parameters("in", operand{})
	signature := types(in)
	inner := s
	for _, p := range f.params {
		l, typ := g.newLocal(p.name), rt("Filter")
		if f.byValue {
			typ, inner = val("Value"), inner.bind(p.variable, held(l))
		} else {
			inner = inner.with(scopeKey{parameter: p}, meaning{local: l})
		}
		params, signature = append(params, l.code().Add(typ)), append(signature, typ)
	}
	if f.single {
		s.local = g.declare(f.name, jen.Func().Params(signature...).Params(val("Value"), jen.Error()))
		g.set(s.local, g.valueClosure(params, func() (result jen.Code) {
			g.framed(func() { result = g.one(f.body, in, inner).code })
			return result
		}))
	} else {
		s.local = g.declare(f.name, jen.Func().Params(append(signature, rt("Yield"))...).Error())
		g.set(s.local, g.generatorClosure(f.body, in, params, inner))
	}
	return s
}

func (g *generator) generatorClosure(body node, in operand, params []jen.Code, s *scope) jen.Code {
	yield := g.newLocal("yield")
	return g.closure(append(params, yield.code().Add(rt("Yield"))), func() {
		g.framed(func() { g.emit(body, in, s, g.calling(yield)) })
	})
}

// filter returns n as a jq.Filter.
func (g *generator) filter(n node, s *scope) jen.Code {
	if p, ok := n.(*callParameter); ok {
		if l := s.find(scopeKey{parameter: p.parameter}).local; l != nil {
			return l.code()
		}
	}
	in, params := g.parameters("in", operand{})
	return g.generatorClosure(n, in, params, s)
}

func (g *generator) call(n *call, in operand, s *scope, k sink) {
	f := n.function
	m := s.find(scopeKey{function: f})
	if in.path != nil && f.recursive {
		g.unsupported("the recursive function " + f.name + " where a path is expected")
		return
	}
	invoke := func(args []jen.Code) {
		args = append([]jen.Code{in.code}, args...)
		if f.single {
			k.take(held(g.obtain("result", m.local.code().Call(args...))))
		} else {
			g.check(m.local.code().Call(append(args, g.callback(k, in))...))
		}
	}
	inner := m.scope
	switch {
	case f.byValue:
		g.operands(n.args, in, s, func(args []operand) {
			if in.path == nil {
				invoke(codes(args))
				return
			}
			for i, p := range f.params {
				inner = inner.bind(p.variable, args[i])
			}
			g.emit(f.body, in, inner, k)
		})
	case f.inlined():
		for i, p := range f.params {
			inner = inner.with(scopeKey{parameter: p}, meaning{inline: n.args[i], scope: s})
		}
		g.emit(f.body, in, inner, k)
	default:
		var args []jen.Code
		for _, arg := range n.args {
			args = append(args, g.filter(arg, s))
		}
		invoke(args)
	}
}

func (g *generator) callParameter(n *callParameter, in operand, s *scope, k sink) {
	switch m := s.find(scopeKey{parameter: n.parameter}); {
	case m.inline != nil:
		g.emit(m.inline, in, m.scope, k)
	case in.path != nil:
		g.unsupported("an argument of a recursive function where a path is expected")
	default:
		g.check(m.local.code().Call(in.code, g.callback(k, in)))
	}
}
