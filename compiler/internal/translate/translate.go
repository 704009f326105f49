// Package translate holds what the translators of CEL, jq and templates share.
//
// A translator takes a [Request] and returns a [Result]: one Go function, a
// message.Condition for CEL and a message.Render otherwise. It knows nothing of
// YAML or of the relay around the expression.
package translate

import (
	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// Import paths of the packages that all translated code uses.
const (
	Runtime        = "github.com/hikyakuc/hikyakuc/runtime"
	MessagePackage = Runtime + "/message"
	ValuePackage   = Runtime + "/value"
)

// A Request asks for one expression to be translated.
type Request struct {
	// Func names the function to declare. It has been claimed in Unit.
	Func string
	// Text is the expression, with its references still in it.
	Text string
	// Unit is the generated package that the function joins.
	Unit *Unit
	// Common is set for the filter of a route.
	Common *Common
	// HasRow says that a template may read .row.
	HasRow bool
	// NoFold leaves constant subexpressions to run time, so that tests reach the runtime.
	NoFold bool
	// Place, if set, returns FILE:LINE for an offset in Text.
	Place func(offset int) string
	// Import, if set, reads a jq module. The text at a span of from asks for it, and a nil from is Text.
	Import func(name string, from *Module, at Span) (*Module, error)
}

// A Module is a file of jq definitions.
type Module struct {
	File *diag.File
	// Place returns FILE:LINE for an offset in it.
	Place func(offset int) string
}

// PlaceMark starts a comment in generated code that names the line of the spec for the statements after it.
const PlaceMark = "// At "

// A Result is a translated expression. If a problem is an error, nothing else in it counts.
type Result struct {
	// Func declares the function, as [Declare] makes it.
	Func jen.Code
	// Decls are what Func needs at package level, such as compiled regexes.
	Decls []jen.Code
	// Refs are the distinct references in the text. If there are any, the
	// declared function takes their values, in this order, and returns the
	// function that works on messages.
	Refs []Ref
	// Needs says which of them cannot have just any value.
	Needs Needs
	// Interpreted says which construct makes the expression run on its
	// library. It is empty if the expression became Go.
	Interpreted string
	// Linked is the definitions of modules that the text uses, without comments or layout.
	Linked string
	// Reads lists the places in the body that the text names.
	Reads []Read
	// Fields are the parts of a message that a condition reads, as CEL.
	Fields []string
	// Guards are those of a condition.
	Guards   []Guard
	Problems []Problem
}

// A Guard says that a condition is false, with no error, if a field is a string
// or a number that is none of some constants.
type Guard struct {
	// Field is the same for all guards on one field. Read yields it, as a cel.Value.
	Field string
	Read  jen.Code
	// Constants are strings and float64s.
	Constants []any
}

// Common is the tests that several filters make of the same message.
type Common struct {
	// Uses counts the filters that make each test, and Funcs has those declared so far.
	Uses  map[string]int
	Funcs map[string]jen.Code
}

// A Span is a range of bytes in [Request.Text].
type Span struct{ From, To int }

// A Read is a chain of constant object keys from the root of the body.
type Read struct {
	Keys []string
	At   Span
}

// A Problem is a mistake in an expression. With Warning set, the expression is
// valid in its language and has been translated.
type Problem struct {
	At Span
	// In is the module that At is in, or nil for the expression's own text.
	In      *Module
	Warning bool
	// Futile marks a warning of something that can never do what it appears to. A spec must not hold it.
	Futile  bool
	Message string
	Help    string
}

// Failed reports whether any problem is an error.
func (r *Result) Failed() bool {
	for _, p := range r.Problems {
		if !p.Warning {
			return true
		}
	}
	return false
}

// ConditionSignature is that of a message.Condition, whose parameter is msg.
func ConditionSignature() *jen.Statement {
	return jen.Params(jen.Id("msg").Op("*").Qual(MessagePackage, "Message")).Params(jen.Bool(), jen.Error())
}

// RenderSignature is that of a message.Render, whose parameters are dst and msg.
func RenderSignature() *jen.Statement {
	return jen.Params(jen.Id("dst").Index().Byte(), jen.Id("msg").Op("*").Qual(MessagePackage, "Message")).
		Params(jen.Index().Byte(), jen.Error())
}

// Declare returns the declaration of a function with one of the two signatures.
// With refs, it instead declares a function that takes their values as strings,
// named by [Ref.Ident], runs setup and returns the function.
func Declare(name string, signature *jen.Statement, refs []Ref, setup, body []jen.Code) jen.Code {
	if len(refs) == 0 {
		return jen.Func().Id(name).Add(signature).Block(append(setup, body...)...)
	}
	params := make([]jen.Code, len(refs))
	for i, ref := range refs {
		params[i] = jen.Id(ref.Ident())
	}
	return jen.Func().Id(name).Params(jen.List(params...).String()).Func().Add(signature).Block(
		append(setup, jen.Return(jen.Func().Add(signature).Block(body...)))...,
	)
}
