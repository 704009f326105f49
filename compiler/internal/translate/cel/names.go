package cel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// fieldID is the same only for the same keys.
func fieldID(keys []string) string { return fmt.Sprintf("%q", keys) }

var bodyID = fieldID([]string{"json"})

// countReads returns how often the function for e reads each field, and the body itself.
func (g *generator) countReads(e ast.Expr) map[string]int {
	counts := map[string]int{}
	for _, term := range terms(e, operators.LogicalAnd) {
		if g.isShared(term) {
			continue
		}
		visit(term, func(inner ast.Expr) {
			if keys, ok := g.chain(inner); ok && !isPresenceTest(inner) {
				counts[fieldID(keys)]++
			}
		})
	}
	return counts
}

// doc returns the scanned body for a use that stands for a number of reads. It
// has a variable if the function reads more than that.
func (g *generator) doc(reads int) *jen.Statement {
	if name, ok := g.inScope[bodyID]; ok {
		return jen.Id(name)
	}
	if g.readCounts[bodyID] <= reads {
		return g.req.Unit.Doc()
	}
	return g.remember(bodyID, g.local("doc"), g.req.Unit.Doc())
}

// bodyField returns what keys select from msg, of which the first is json. A
// field that the function reads more than once has a variable.
func (g *generator) bodyField(keys []string) operand {
	id := fieldID(keys)
	if name, ok := g.inScope[id]; ok {
		return named(name, boxed)
	}
	reads := max(g.readCounts[id], 1)
	read := helper("At", g.doc(reads), g.req.Unit.Path(keys[1:]...))
	if reads == 1 {
		return operand{expr: read}
	}
	return operand{expr: g.remember(id, g.fieldName(keys[len(keys)-1]), read), simple: true}
}

// remember declares a variable, which later reads in the same block use.
func (g *generator) remember(id, name string, value jen.Code) *jen.Statement {
	g.emit(jen.Id(name).Op(":=").Add(value))
	g.inScope[id] = name
	return jen.Id(name)
}

// fieldName returns a new name for the variable of a field.
func (g *generator) fieldName(key string) string {
	if localBase(key) == key {
		return g.local(key)
	}
	return g.compound(key, "field")
}

// compound returns a new name of a key and a word with which no package-level name ends.
func (g *generator) compound(key, word string) string {
	name := translate.Identifier(key, word)
	if name == word || strings.HasPrefix(name, "bodyAt") {
		name = translate.Identifier(unnamed, word)
	}
	return g.unique(name)
}

// unnamed is the subject of a term that reads no field.
const unnamed = "term"

// subject returns the last key of the first field that e reads.
func (g *generator) subject(e ast.Expr) string {
	var first []string
	visit(e, func(inner ast.Expr) {
		if keys, ok := g.chain(inner); ok && first == nil {
			first = keys
		}
	})
	if len(first) == 0 {
		return unnamed
	}
	return first[len(first)-1]
}

// termName returns a new name that says what a term tests, such as totalAbove.
func (g *generator) termName(term ast.Expr) string {
	function := term.AsCall().FunctionName()
	word := "holds"
	switch {
	case isPresenceTest(term):
		word = "present"
	case function == operators.NotEquals:
		word = "differs"
	case slices.Contains([]string{operators.Equals, operators.In, "matches"}, function), stringTests[function] != "":
		word = "matches"
	case comparisons[function] != "" && g.subject(term.AsCall().Args()[0]) != unnamed:
		word = map[byte]string{'<': "below", '>': "above"}[comparisons[function][0]]
	}
	return g.compound(g.subject(term), word)
}
