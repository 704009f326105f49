package jq

import (
	"github.com/dave/jennifer/jen"
)

// partSize is the most members of an object, or items of an array, that one Go
// function computes. Go's time and memory grow with the square of a function's size.
const partSize = 32

// inParts calls write for each index below n, in functions of their own if there are many.
func (g *generator) inParts(n int, write func(i int)) {
	for from := 0; from < n; from += partSize {
		part := func() {
			for i := from; i < min(from+partSize, n); i++ {
				write(i)
			}
		}
		if n <= partSize {
			part()
		} else {
			g.check(rt("Part").Call(g.closure(nil, part)))
		}
	}
}

// inArray computes nodes, which yield one output each, into a Go array.
func (g *generator) inArray(nodes []node, in operand, s *scope) []operand {
	array := g.declare("values", jen.Index(jen.Lit(len(nodes))).Add(val("Value")))
	operands := make([]operand, len(nodes))
	g.inParts(len(nodes), func(i int) {
		operands[i] = operand{code: array.code().Index(jen.Lit(i))}
		output := g.one(nodes[i], in.plain(), s)
		g.add(array.code().Index(jen.Lit(i)).Op("=").Add(output.code))
	})
	return operands
}
