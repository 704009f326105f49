package cel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// habits are what other languages spell differently.
var habits = map[string]string{
	"=": "write == to compare", "&": "write &&", "|": "write ||",
	"and": "write &&", "or": "write ||", "not": "write !", "AND": "write &&", "OR": "write ||",
	"this": "the body is msg.json", "root": "the body is msg.json",
	"True": "write true", "False": "write false", "nil": "write null", "None": "write null",
	"len": "write size", "length": "write size", "includes": "write contains, or in for a list",
	"toLowerCase": "write lowerAscii", "lower": "write lowerAscii",
	"toUpperCase": "write upperAscii", "upper": "write upperAscii",
	"hasPrefix": "write startsWith", "hasSuffix": "write endsWith",
	"“": `write a straight quote, "`, "”": `write a straight quote, "`,
	"‘": "write a straight quote, '", "’": "write a straight quote, '",
}

func (s *source) empty() (translate.Problem, bool) {
	return translate.Problem{At: translate.Span{To: len(s.original)}, Message: "the expression is empty"},
		strings.Trim(s.text, space) == ""
}

func (s *source) locate(issue *common.Error) int {
	point, _ := common.NewTextSource(s.text).LocationOffset(issue.Location)
	return s.offset(point)
}

// syntaxProblem words the first of the parser's errors; the others follow from it.
func (s *source) syntaxProblem(issue *common.Error) translate.Problem {
	from := s.locate(issue)
	to := tokenEnd(s.text, from)
	p := translate.Problem{At: s.span(from, to), Message: issue.Message}
	detail, isSyntax := strings.CutPrefix(issue.Message, "Syntax error: ")
	found := s.quote(p.At)
	_, quote := stringOpening(s.text[from:])
	switch {
	case strings.Contains(detail, "'.?'") || strings.Contains(detail, "'[?'"):
		p.Message = "optional selection is not available"
		p.Help = "test for the field first, as in has(msg.json.a) && msg.json.a == 1"
	case !isSyntax:
	case from == len(s.text):
		from, to = previousWord(s.text, from)
		p.At = s.span(min(from, max(to-1, 0)), to)
		p.Message = "the expression ends too early"
		if _, want, ok := strings.Cut(detail, "missing "); ok {
			p.Help = "add the missing " + strings.TrimSuffix(want, " at '<EOF>'")
		}
	case quote != "" && strings.HasPrefix(detail, "token recognition"):
		p.Message = "this string is not closed, or has an invalid escape"
		p.Help = `to keep backslashes, double them or use a raw string, as in r"\d+"`
	default:
		p.Message, p.Help = fmt.Sprintf("unexpected %q", found), habits[found]
		if len(translate.Uses(found)) > 0 {
			p.Help = fmt.Sprintf("a reference is one value; as a key, write [\"%s\"]", found)
		}
	}
	return p
}

var (
	undeclared = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	noOverload = regexp.MustCompile(`^found no matching overload for '([^']*)' applied to '(.*)'$`)
)

// typeProblem words an error of the type checker.
func (t *tree) typeProblem(issue *common.Error) {
	e, ok := t.nodes[issue.ExprID]
	if !ok {
		from := t.locate(issue)
		t.fail(t.span(from, tokenEnd(t.text, from)), issue.Message, "")
		return
	}
	if m := undeclared.FindStringSubmatch(issue.Message); m != nil {
		t.unknownName(e, m[1])
	} else if m := noOverload.FindStringSubmatch(issue.Message); m != nil {
		t.wrongOperands(e, m[1], m[2])
	} else {
		t.fail(t.extent(e), issue.Message, "")
	}
}

func (t *tree) unknownName(e ast.Expr, name string) {
	what, candidates := "name", []string{"msg", "true", "false", "null"}
	if e.Kind() == ast.CallKind {
		what, candidates = "function", functionNames()
	}
	name = strings.TrimPrefix(name, ".")
	help := habits[name]
	switch near, ok := diag.Nearest(name, candidates); {
	case help != "":
	case e.Kind() == ast.CallKind && slices.Contains(candidates, name):
		t.fail(t.mark(e), fmt.Sprintf("the macro %s does not take these arguments", name),
			"macros are written as has(msg.json.a) and list.exists(x, x > 1)")
		return
	case e.Kind() == ast.IdentKind && slices.Contains(messageFields, name):
		help = fmt.Sprintf("did you mean msg.%s?", name)
	case ok:
		help = fmt.Sprintf("did you mean %q?", near)
	case e.Kind() == ast.IdentKind:
		help = fmt.Sprintf("a field of the body is msg.json.%s, and a string is %q", name, name)
	}
	t.fail(t.mark(e), fmt.Sprintf("unknown %s %q", what, name), help)
}

func (t *tree) wrongOperands(e ast.Expr, function, signature string) {
	switch symbol, ok := operators.FindReverse(function); {
	case function == operators.Conditional:
		function = "?:"
	case function == operators.Index:
		function = "indexing"
	case ok:
		function = symbol
	}
	help := ""
	if signature == "(double, int)" || signature == "(int, double)" {
		help = "write the int as a double, as in 1.0, or convert one side with int() or double()"
	}
	t.fail(t.mark(e), fmt.Sprintf("%s is not defined for %s", function, signature), help)
}
