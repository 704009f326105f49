package cel

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	rt "github.com/hikyakuc/hikyakuc/runtime/expr/cel"
)

// matches compiles a pattern as early as it can, or does without one.
func (g *generator) matches(e ast.Expr, subject, pattern operand) operand {
	if source, ok := pattern.knownNative().(string); ok {
		if function, text, ok := plainTest(source); ok {
			if function == operators.Equals && subject.typ != goString {
				subject = g.invoke(e, "AsString", subject)
			}
			return g.apply(e, function, subject, g.constant(rt.String(text), nil))
		}
	}
	early := subject.stage == perMessage && pattern.stage != perMessage
	compile := func(source jen.Code) jen.Code { return helper("Compile", source, jen.Qual("regexp", "Compile")) }
	if early {
		return operand{expr: subject.value().Dot("Matches").Call(g.declare("pattern", pattern.stage, compile(pattern.value())))}
	}
	return g.compute(e, []operand{subject, pattern},
		func(args []jen.Code) jen.Code { return jen.Add(args[0]).Dot("Matches").Call(compile(args[1])) },
		func(args []rt.Value) rt.Value { return args[0].Matches(rt.Compile(args[1], regexp.Compile)) })
}

// plainTest returns the string function that does what a pattern does, if the
// pattern is plain text with or without anchors.
func plainTest(pattern string) (function, text string, ok bool) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", "", false
	}
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = re.Sub
	}
	begins := parts[0].Op == syntax.OpBeginText
	ends := parts[len(parts)-1].Op == syntax.OpEndText
	if begins {
		parts = parts[1:]
	}
	if ends {
		parts = parts[:len(parts)-1]
	}
	if len(parts) != 1 || parts[0].Op != syntax.OpLiteral || parts[0].Flags&syntax.FoldCase != 0 {
		return "", "", false
	}
	switch text = string(parts[0].Rune); {
	case strings.ContainsRune(text, utf8.RuneError): // it also matches bytes that are not UTF-8
		return "", "", false
	case begins && ends:
		return operators.Equals, text, true
	case begins:
		return "startsWith", text, true
	case ends:
		return "endsWith", text, true
	}
	return "contains", text, true
}
