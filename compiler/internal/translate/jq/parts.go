package jq

import (
	"github.com/dave/jennifer/jen"
)

// partSize is about the most members of objects, and items of arrays, that one Go
// function computes. Go's time and memory grow with the square of a function's size.
const partSize = 32

// entries counts the members and items that nodes construct, and any other node as one.
func entries(nodes ...node) (total int) {
	for _, n := range nodes {
		switch n := n.(type) {
		case *object:
			total += entries(n.values...)
		case *comma:
			total += entries(n.items...)
		case *collect:
			total += entries(n.body)
		default:
			total++
		}
	}
	return total
}

// inParts calls write with the index of each node, in functions of their own if there is much to write.
func (g *generator) inParts(nodes []node, write func(i int)) {
	if entries(nodes...) <= partSize {
		for i := range nodes {
			write(i)
		}
		return
	}
	for i := 0; i < len(nodes); {
		terms, parted := g.terms, g.parted
		g.check(rt("Part").Call(g.closure(nil, func() {
			for size := 0; i < len(nodes) && size < partSize; i++ {
				size += entries(nodes[i])
				write(i)
			}
		})))
		g.parted = parted + g.terms - terms
	}
}

// inArray computes nodes, which yield one output each, into a Go array.
func (g *generator) inArray(nodes []node, in operand, s *scope) []operand {
	array := g.declare("values", jen.Index(jen.Lit(len(nodes))).Add(val("Value")))
	operands := make([]operand, len(nodes))
	g.inParts(nodes, func(i int) {
		operands[i] = operand{code: array.code().Index(jen.Lit(i))}
		output := g.one(nodes[i], in.plain(), s)
		g.add(array.code().Index(jen.Lit(i)).Op("=").Add(output.code))
	})
	return operands
}
