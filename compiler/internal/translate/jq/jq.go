// Package jq translates jq programs to Go.
//
// gojq parses a program. Its tree is lowered to a small set of nodes, with
// names resolved and most builtins spelled out in terms of those nodes, and the
// nodes become calls of package runtime/expr/jq. What has no exact translation
// runs on the interpreter instead.
package jq

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

const (
	runtimePackage     = translate.Runtime + "/expr/jq"
	interpreterPackage = runtimePackage + "/interpreter"
)

// Translate declares a message.Render that appends the program's output as JSON,
// or nothing if it has none. A second output fails it, and so does an error after the first.
func Translate(req translate.Request) translate.Result { return translateProgram(req, output{}) }

// TranslateAll is [Translate] for a function that appends a line for each output.
func TranslateAll(req translate.Request) translate.Result {
	return translateProgram(req, output{all: true})
}

// TranslateParts is [TranslateAll] for a split, which may leave what it takes from the body as it was written.
func TranslateParts(req translate.Request) translate.Result {
	return translateProgram(req, output{all: true, verbatim: true})
}

// An output is how a function writes what its program gives.
type output struct{ all, verbatim bool }

func translateProgram(req translate.Request, out output) translate.Result {
	src := newSource(req.Text)
	query, problem := src.parse()
	if problem != nil {
		return translate.Result{Problems: []translate.Problem{*problem}}
	}
	prog := lower(src, query, req)
	slices.SortStableFunc(prog.problems, func(a, b translate.Problem) int { return a.At.From - b.At.From })
	result := translate.Result{
		Refs:        translate.Distinct(translate.Uses(req.Text)),
		Needs:       prog.needs,
		Problems:    prog.problems,
		Interpreted: prog.interpreted,
		Linked:      prog.linked,
	}
	if result.Failed() {
		return result
	}
	if problem := src.compile(prog.moduleTexts()); problem != nil {
		result.Problems = append(result.Problems, *problem)
		return result
	}
	if !out.all && generates(prog.root) {
		result.Problems = append(result.Problems, translate.Problem{
			At: src.whole(), Warning: true, Message: "this can give several outputs, and a second fails the step",
			Help: "take one with first(...), or collect them with [...]",
		})
	}

	// A trial finds out whether the program can be translated, and leaves the unit alone.
	var trial *generator
	for trial == nil || trial.outdated {
		trial = newGenerator(prog, new(translate.Unit), req.Func)
		trial.function(out)
	}
	for _, keys := range trial.reads {
		result.Reads = append(result.Reads, translate.Read{Keys: keys, At: src.findKeys(keys)})
	}
	if result.Interpreted == "" {
		result.Interpreted = trial.interpreted
	}

	var setup, body []jen.Code
	if result.Interpreted != "" {
		setup, body, result.Decls = interpret(req, prog, out.all, len(result.Refs) > 0)
	} else {
		g := newGenerator(prog, req.Unit, req.Func)
		setup, body = g.function(out)
		result.Decls = g.decls
	}
	result.Func = translate.Declare(req.Func, translate.RenderSignature(), result.Refs, setup, body)
	return result
}

// interpret returns the parts of a function that runs the program on gojq.
func interpret(req translate.Request, prog *program, all, hasRefs bool) (setup, body, decls []jen.Code) {
	src, modules := prog.src, jen.Nil()
	if prog.modules != nil {
		var texts []jen.Code
		for _, text := range prog.moduleTexts() {
			texts = append(texts, jen.Lit(text))
		}
		modules = jen.Index().String().Add(translate.Lines(texts...))
	}
	args := []jen.Code{jen.Lit(src.text), modules}
	for _, s := range src.slots {
		args = append(args, s.code())
	}
	compiled := jen.Qual(interpreterPackage, "MustCompile").Call(args...)
	if fields := src.fields(); len(fields) > 0 {
		compiled.Dot("Reading").Call(jen.Lit(strings.Join(fields[:min(len(fields), 4)], ", ")))
	}
	if prog.messageFields != nil {
		compiled.Dot("WithMessage").Call(literals(prog.messageFields)...)
	}
	name, method := "program", "One"
	if all {
		method = "All"
	}
	if hasRefs {
		setup = append(setup, jen.Id(name).Op(":=").Add(compiled))
	} else {
		name = req.Unit.Claim(req.Func, "program")
		decls = append(decls, jen.Var().Id(name).Op("=").Add(compiled))
	}
	return setup, []jen.Code{jen.Return(jen.Id(name).Dot(method).Call(jen.Id("dst"), jen.Id("msg")))}, decls
}

// code returns the slot's value.Value.
func (s slot) code() *jen.Statement {
	if s.retyped {
		return val("Retype").Call(jen.Id(s.Ident()))
	}
	return val("String").Call(jen.Id(s.Ident()))
}
