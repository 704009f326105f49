package jq

import "github.com/hikyakuc/hikyakuc/runtime/value"

func constant(v value.Value) node { return &literal{value: v} }
func text(s string) node          { return constant(value.String(s)) }
func number(n int) node           { return constant(value.Int(int64(n))) }
func both(items ...node) node     { return &comma{items: items} }

func literalString(n node) (string, bool) {
	if l, ok := n.(*literal); ok && l.value.Kind() == value.KindString {
		return l.value.Text(), true
	}
	return "", false
}

func method(name string, s shape, operands ...node) *native {
	return &native{method: name, shape: s, operands: operands}
}

func when(condition, then, otherwise node) node {
	return &branch{condition: condition, then: then, otherwise: otherwise}
}

func keep(condition node) node { return when(condition, dot, nothing) }

// chain pipes stages together. Pipes nest to the right, so that neighbours meet and can fuse.
func chain(stages ...node) node {
	if len(stages) == 1 {
		return stages[0]
	}
	left, right := stages[0], chain(stages[1:]...)
	if p, ok := left.(*pipe); ok {
		return chain(p.left, p.right, right)
	}
	next, rest := right, dot
	if p, ok := right.(*pipe); ok {
		next, rest = p.left, p.right
	}
	items, collects := left.(*collect)
	call, _ := next.(*native)
	switch {
	case left == dot:
		return right
	case right == dot:
		return left
	case collects && call != nil && call.method == "AddAll":
		return chain(&sum{body: items.body}, rest)
	}
	return &pipe{left: left, right: right}
}

// member is target[key]. It may take target apart.
func member(target, key node) node {
	name, ok := literalString(key)
	if !ok {
		return &index{target: target, key: key}
	}
	if f, ok := target.(*field); ok {
		return &field{target: f.target, keys: append(f.keys, name)}
	}
	return &field{target: target, keys: []string{name}}
}

// let is source as $name | body, where body is given the node that reads $name.
func let(name string, source node, body func(node) node) node {
	if _, ok := source.(*literal); ok {
		return body(source)
	}
	v := &variable{name}
	return &bind{pattern: pattern{bindings: []binding{{source, v}}}, body: body(&read{variable: v})}
}

func repeatedly(body func(again node) node, feeds ...node) node {
	l := &loop{feeds: feeds}
	l.body = body(&again{loop: l})
	return l
}
