package jq

import (
	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// stream writes each output of n as JSON, and then calls end. Arrays and
// objects that n constructs are written as they are computed, and never built.
func (g *generator) stream(n node, in operand, s *scope, end func()) {
	if !g.admit() {
		return
	}
	defer g.at(n)()
	direct := !g.halts && !g.retries // either may carry on after half an output
	switch n := n.(type) {
	case *literal:
		if text, err := value.Append(g.text, n.value); err == nil {
			g.text = text
			end()
			return
		}
	case *pipe:
		g.emit(n.left, in, s, then(func(o operand) { g.stream(n.right, o, s, end) }))
		return
	case *comma:
		g.inParts(n.items, func(i int) { g.stream(n.items[i], in, s, end) })
		return
	case *branch:
		g.decide(n, in, s, func(arm node) { g.stream(arm, in, s, end) })
		return
	case *bind:
		g.match(n.pattern, in, s, func(s *scope) { g.stream(n.body, in, s, end) })
		return
	case *define:
		g.stream(n.rest, in, g.defineFunction(n.function, s), end)
		return
	case *collect:
		if direct {
			g.text = append(g.text, '[')
			g.stream(n.body, in, s, func() { g.add(run("Comma")) })
			g.add(run("Close", jen.LitRune(']')))
			end()
			return
		}
	case *object:
		if keys, ok := n.constantKeys(); ok && direct {
			g.streamObject(n, keys, in, s, end)
			return
		}
	}
	g.emit(n, in, s, simple(func(o operand) {
		g.add(run("Write", o.code))
		end()
	}))
}

// streamObject computes the plain members in the order written, and the
// constructed ones as their keys come up. In a long object, all wait for their keys.
func (g *generator) streamObject(n *object, keys []string, in operand, s *scope, end func()) {
	order, single := keyOrder(keys), g.counts.single(n)
	late := make([]bool, len(keys))
	long := entries(n) > partSize
	var ordered []node
	for _, i := range order {
		ordered = append(ordered, n.values[i])
		if _, isLiteral := n.values[i].(*literal); isLiteral || single && (long || constructs(n.values[i])) {
			late[i] = true
		}
	}
	var computed []node
	index := make([]int, len(keys)) // in computed
	for i, member := range n.values {
		if !late[i] {
			index[i], computed = len(computed), append(computed, member)
		}
	}
	g.operands(computed, in, s, func(values []operand) {
		g.text = append(g.text, '{')
		g.inParts(ordered, func(position int) {
			i := order[position]
			if position > 0 {
				g.text = append(g.text, ',')
			}
			g.text = append(value.AppendString(g.text, keys[i]), ':')
			if late[i] {
				g.stream(n.values[i], in, s, func() {})
			} else {
				g.add(run("Write", values[index[i]].code))
			}
		})
		g.text = append(g.text, '}')
		end()
	})
}

// constructs reports whether n ends by constructing an array or object.
func constructs(n node) bool {
	switch n := n.(type) {
	case *collect, *object:
		return true
	case *pipe:
		return constructs(n.right)
	case *bind:
		return constructs(n.body)
	case *branch:
		return constructs(n.then) || constructs(n.otherwise)
	}
	return false
}
