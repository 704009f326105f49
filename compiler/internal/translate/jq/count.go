package jq

import (
	"slices"
	"strings"
)

// A count says how many outputs a node may yield, if it does not fail. A node
// that cannot yield many has nothing left to do after its output.
type count uint8

const (
	exactlyOne count = 0
	maybeNone  count = 1
	maybeMany  count = 2
	anyNumber        = maybeNone | maybeMany
)

// A counter remembers the counts of nodes.
type counter map[node]count

// newCounter finds which functions yield exactly one output, assuming that a
// recursive call does until that is shown false.
func newCounter(functions []*function) counter {
	for _, f := range functions {
		f.single = true
	}
	for {
		c, settled := counter{}, true
		for _, f := range functions {
			if f.single && !c.single(f.body) {
				f.single, settled = false, false
			}
		}
		if settled {
			return c
		}
	}
}

func (c counter) single(nodes ...node) bool { return c.of(nodes...) == exactlyOne }
func (c counter) many(nodes ...node) bool   { return c.of(nodes...)&maybeMany != 0 }

// of returns the count of every combination of the nodes' outputs.
func (c counter) of(nodes ...node) (all count) {
	for _, n := range nodes {
		one, ok := c[n]
		if !ok {
			one = c.compute(n)
			c[n] = one
		}
		all |= one
	}
	return all
}

func (c counter) compute(n node) count {
	switch n := n.(type) {
	case *identity, *literal, *read, *collect, *sum, *ofKind, *assign, *modify, *leave:
		return exactlyOne
	case *empty:
		return maybeNone
	case *pipe:
		return c.of(n.left, n.right)
	case *comma:
		return c.of(n.items[len(n.items)-1]) | maybeMany
	case *field:
		return c.of(n.target)
	case *index:
		return c.of(n.target, n.key)
	case *slice:
		return c.of(n.target, n.from, n.to)
	case *getPath:
		return c.of(n.path)
	case *branch:
		return c.of(n.condition, n.then, n.otherwise)
	case *alternative:
		return c.of(n.left)&maybeMany | c.of(n.right)
	case *try:
		if n.handler == nil {
			return c.of(n.body) | maybeNone
		}
		return c.of(n.body, n.handler)
	case *raise:
		return c.of(n.value)
	case *bind:
		return c.ofPattern(n.pattern) | c.of(n.body)
	case *label:
		return c.of(n.body) | maybeNone
	case *first:
		return c.of(n.body) & maybeNone
	case *last:
		return c.of(n.body) & maybeNone
	case *define:
		return c.of(n.rest)
	case *call:
		if n.function.single && n.function.byValue {
			return c.of(n.args...)
		} else if n.function.single {
			return exactlyOne
		}
	case *object:
		return c.of(n.keys...) | c.of(n.values...)
	case *compare:
		return c.of(n.left, n.right)
	case *logic:
		return c.of(n.left, n.right)
	case *not:
		return c.of(n.operand)
	case *fold:
		if n.extract == nil {
			return c.of(n.start)
		}
	case *pathOf:
		return c.of(n.body)
	case *native:
		if n.shape != yielding {
			return c.of(n.operands...)
		}
	}
	return anyNumber
}

func (c counter) ofPattern(p pattern) (all count) {
	if p.alternatives != nil {
		return anyNumber
	}
	for _, b := range p.bindings {
		all |= c.of(b.source)
	}
	return all
}

// generates reports whether any of nodes plainly yields several outputs for some
// input. Where a count says that a node may, this says only what is evident.
func generates(nodes ...node) bool {
	seen := map[*function]bool{}
	var visit func(node) bool
	some := func(nodes ...node) bool { return slices.ContainsFunc(nodes, visit) }
	binds := func(p pattern) bool {
		return slices.ContainsFunc(p.bindings, func(b binding) bool { return visit(b.source) })
	}
	visit = func(n node) bool {
		switch n := n.(type) {
		case *iterate, *comma:
			return true
		case *pipe:
			if search, ok := n.left.(*native); ok && search.regexp && n.right == each { // its matches, of which there is one without the flag g
				flags, _ := literalString(search.operands[2])
				return search.method != "Sub" && strings.Contains(flags, "g")
			}
			return some(n.left, n.right)
		case *field:
			return some(n.target)
		case *index:
			return some(n.target, n.key)
		case *branch:
			return some(n.condition, n.then, n.otherwise)
		case *alternative:
			return some(n.left, n.right)
		case *try:
			return some(n.body)
		case *bind:
			return binds(n.pattern) || some(n.body)
		case *loop:
			return some(n.body)
		case *define:
			return some(n.rest)
		case *call:
			first := !seen[n.function]
			seen[n.function] = true
			return first && some(n.function.body)
		case *object:
			return some(n.keys...) || some(n.values...)
		case *compare:
			return some(n.left, n.right)
		case *fold:
			return n.extract != nil && binds(n.pattern)
		case *pathOf:
			return some(n.body)
		case *native:
			return n.method == "Range" || some(n.operands...)
		}
		return false
	}
	return some(nodes...)
}
