// Package cel translates CEL conditions to Go.
//
// cel-go parses and checks an expression. Its types are not used further, since
// they are only promises where dyn is involved. An operand is a Go bool, string
// or int64 where it cannot fail, and otherwise a Value of runtime/expr/cel,
// which carries errors as CEL does, so that && and || can absorb them.
package cel

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/cel/interpreter"
)

const (
	runtimePackage     = translate.Runtime + "/expr/cel"
	zonePackage        = runtimePackage + "/zone"
	interpreterPackage = runtimePackage + "/interpreter"
)

// Translate checks a condition and declares it as a message.Condition.
func Translate(req translate.Request) translate.Result {
	src := newSource(req.Text)
	result := translate.Result{Refs: translate.Distinct(translate.Uses(req.Text))}
	t, problems := check(src)
	if t == nil {
		result.Problems = inOrder(problems)
		return result
	}
	t.inspect(t.Expr(), nil)
	result.Fields, result.Needs = t.fields, t.needs()
	result.Reads, result.Problems = t.reads, t.problems
	if !result.Failed() {
		g := &generator{tree: t, req: req, taken: map[string]bool{}}
		var body []jen.Code
		if result.Interpreted = t.untranslated; result.Interpreted != "" {
			body = g.interpreted()
		} else {
			body, result.Guards = g.function(), g.guards()
		}
		result.Func = translate.Declare(req.Func, translate.ConditionSignature(), result.Refs, g.setup, body)
		result.Decls, result.Problems = g.decls, t.problems
	}
	result.Problems = inOrder(result.Problems)
	return result
}

func inOrder(problems []translate.Problem) []translate.Problem {
	slices.SortStableFunc(problems, func(a, b translate.Problem) int { return a.At.From - b.At.From })
	return problems
}

// check returns the checked tree, or else the problems.
func check(src *source) (*tree, []translate.Problem) {
	env := src.environment()
	if problem, ok := src.empty(); ok {
		return nil, []translate.Problem{problem}
	}
	parsed, issues := env.Parse(src.text)
	if issues.Err() != nil {
		return nil, []translate.Problem{src.syntaxProblem(issues.Errors()[0])}
	}
	t := newTree(src, parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		for _, issue := range issues.Errors() {
			t.typeProblem(issue)
		}
		t.inspect(t.Expr(), nil)
		return nil, t.problems
	}
	t = newTree(src, checked.NativeRep())
	if got := checked.OutputType(); got.Kind() != types.BoolKind && got.Kind() != types.DynKind {
		t.fail(t.extent(t.Expr()), fmt.Sprintf("a condition must be a bool, but this is of type %s", got),
			"compare it with something, using == or >")
	}
	return t, nil
}

// interpreted returns the body of a function that runs the expression on cel-go.
func (g *generator) interpreted() []jen.Code {
	program := g.declare("program", constant, jen.Qual(interpreterPackage, "MustCompile").Call(jen.Lit(g.text)))
	variables := jen.Nil()
	if len(g.variables) > 0 {
		var entries []jen.Code
		for _, v := range g.variables {
			value := jen.Id(v.Ident())
			if v.retyped() {
				value = helper("Scalar", value).Dot("Native").Call()
			}
			entries = append(entries, jen.Lit(v.name).Op(":").Add(value))
		}
		variables = g.declare("variables", start, jen.Qual(interpreterPackage, "Variables").Add(translate.Lines(entries...)))
	}
	return []jen.Code{jen.Return(program.Dot("Holds").Call(jen.Id("msg"), variables))}
}

// operands returns the target of a call, if it has one, and its arguments.
func operands(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

func functionNames() []string {
	names := []string{"has", "all", "exists", "exists_one", "map", "filter"}
	for name := range interpreter.Environment().Functions() {
		if isWordByte(name[0]) && name[0] != '_' && name != "in" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
