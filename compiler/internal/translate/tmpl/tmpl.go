// Package tmpl translates Go templates to Go.
//
// A template is parsed, then followed once to learn where in the output each
// action lands, then written as a function that appends to a buffer. What that
// function calls is in runtime/expr/tmpl. docs/reference/templates.md has the language.
package tmpl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/internal/escape"
)

// A Place is where the output of a template goes, which decides its escaping.
type Place uint8

// The places of a template.
const (
	Text     Place = iota // never escaped
	Body                  // of undeclared type: JSON, a form or markup if its own text shows that
	JSONBody              // declared to be JSON
	URL
	Header // the value of one
	Key    // Text that says whose a message is: it fails if an action prints nothing

	FormBody   // declared to be a URL-encoded form
	MarkupBody // declared to be XML or HTML
	CSVBody    // declared to be CSV

	// These are addresses, in which a value must not be missing or empty.
	Name       // of a topic, channel or object
	SlashName  // with levels between slashes
	DotName    // with levels between dots
	Recipients // with commas between them
)

// separators are what divides each kind of address into parts.
var separators = map[Place]string{SlashName: "/", DotName: ".", Recipients: ","}

const runtimePackage = translate.Runtime + "/expr/tmpl"

// Literal reports whether text has no action besides references.
func Literal(text string) bool {
	return !strings.Contains(mask(text, translate.Uses(text)), "{{")
}

// Translate declares a message.Render for the template in req.
func Translate(req translate.Request, place Place) translate.Result {
	t := &translator{req: req, uses: translate.Uses(req.Text), defined: map[definition]string{}}
	t.result.Refs = translate.Distinct(t.uses)
	t.result.Needs = translate.Needs{}
	if t.parse() {
		t.place = t.settlePlace(place)
		t.positions = t.follow(firstPosition(t.place))
		t.result.Func = t.main(t.place)
	}
	slices.SortStableFunc(t.result.Problems, func(a, b translate.Problem) int { return cmp.Compare(a.At.From, b.At.From) })
	return t.result
}

type translator struct {
	req    translate.Request
	result translate.Result
	place  Place

	uses      []translate.Use
	trees     map[string]*parse.Tree
	assigned  map[string]bool // variables, by name, that = is used on
	midAction bool            // some = stands inside parentheses

	positions map[spot]positions
	tracks    bool                  // some action finds its position at run time
	inPath    bool                  // some action may land in the path of a URL
	defined   map[definition]string // the Go function of each

	before    strings.Builder // the template's own text so far
	after     string          // the text that directly follows the current action
	demanding bool            // the current action must print something
	defaulted bool            // it allows an empty default

	*function // the one being written
}

func (t *translator) main(place Place) jen.Code {
	t.function = newFunction()
	t.template(t.trees[mainTree], operand{kind: kindMessage})
	check := jen.Nil()
	switch output := jen.Id("dst").Index(jen.Id("start").Op(":")); {
	case place == Header:
		check = helper("CheckHeader", output)
	case t.inPath:
		check = helper("CheckPath", output)
		if escape.HasDotSegment(t.ownText("x")) {
			t.problem(translate.Span{To: len(t.req.Text)}, "write the path without them",
				`a URL with an action in its path cannot have a segment "." or ".."`)
		}
	}
	t.emit(jen.Return(jen.Id("dst"), check))

	var prologue []jen.Code
	mentions := t.finish()
	if mentions["start"] > 0 {
		prologue = append(prologue, jen.Id("start").Op(":=").Len(jen.Id("dst")))
	}
	if mentions["budget"] > 0 {
		prologue = append(prologue, jen.Id("budget").Op(":=").New(jen.Qual(runtimePackage, "Budget")), jen.Defer().Id("budget").Dot("Release").Call())
	}
	return translate.Declare(t.req.Func, translate.RenderSignature(), t.result.Refs, nil, append(prologue, t.block.code...))
}

// problem reports a mistake once, however often its template is translated.
func (t *translator) problem(at translate.Span, help, format string, args ...any) {
	t.report(translate.Problem{At: at, Message: fmt.Sprintf(format, args...), Help: help})
}

func (t *translator) report(p translate.Problem) {
	if !slices.Contains(t.result.Problems, p) {
		t.result.Problems = append(t.result.Problems, p)
	}
}

// suggest returns help for a misspelt word, or otherwise if no candidate is near.
func suggest(word string, candidates []string, otherwise string) string {
	if nearest, ok := diag.Nearest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}
