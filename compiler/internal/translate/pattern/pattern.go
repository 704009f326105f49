// Package pattern checks the regular expressions and grok patterns of parse steps, and turns them into programs.
package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
)

// A Compiled pattern lacks only its fallback.
type Compiled struct {
	parse.Pattern
	// Source is the whole expression, for package regexp.
	Source string
	// NeedsRegexp says that there is no program, or that it may give up.
	NeedsRegexp bool
	// Names are those of the fields, with dots between the keys of nested ones.
	Names []string
}

// A capture is what a named group stands for.
type capture struct {
	name string
	typ  parse.Type
}

// Regex compiles a regular expression. The types override those of the fields with these names.
func Regex(text string, types parse.Types) (*Compiled, *translate.Problem) {
	return compile(text, text, nil, types)
}

// compile takes the user's text, its expansion, and the groups that the expansion has added.
func compile(text, expanded string, added map[string]capture, types parse.Types) (*Compiled, *translate.Problem) {
	// A dot takes line breaks too, so that .* keeps the whole of a joined stack trace.
	tree, err := syntax.Parse(expanded, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, syntaxProblem(text, err)
	}
	c, whole := &Compiled{Source: "(?s)" + expanded}, translate.Span{To: len(text)}
	groups := map[int]int{}
	for index, name := range tree.CapNames() {
		if name == "" {
			continue
		}
		field, ok := added[name]
		if !ok {
			field.name = name
		}
		if typ, ok := types[field.name]; ok {
			field.typ = typ
		}
		if !addField(&c.Fields, strings.Split(field.name, "."), field.typ, c.Groups) {
			return nil, &translate.Problem{At: whole, Message: field.name + " and another field would make one key both a value and an object"}
		}
		c.Names = append(c.Names, field.name)
		groups[index] = c.Groups
		c.Groups++
	}
	if c.Groups == 0 {
		return nil, &translate.Problem{At: whole, Message: "the pattern names no field", Help: `name one, as in (?P<status>\d+), or in grok, %{INT:status}`}
	}
	c.Program, c.NeedsRegexp = program(tree, groups)
	return c, nil
}

// addField reports false if the keys lead through a value, or to an object.
func addField(fields *[]parse.Field, keys []string, typ parse.Type, group int) bool {
	i := slices.IndexFunc(*fields, func(f parse.Field) bool { return f.Name == keys[0] })
	if i < 0 {
		i = len(*fields)
		*fields = append(*fields, parse.Field{Name: keys[0]})
	}
	f := &(*fields)[i]
	if len(keys) > 1 {
		return f.Groups == nil && addField(&f.Fields, keys[1:], typ, group)
	}
	f.Groups, f.Type = append(f.Groups, group), max(f.Type, typ)
	return f.Fields == nil
}

func syntaxProblem(text string, err error) *translate.Problem {
	problem := &translate.Problem{At: translate.Span{To: len(text)}, Message: err.Error()}
	bad, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return problem
	}
	problem.Message = bad.Code.String()
	for _, unsupported := range []string{"(?=", "(?!", "(?<=", "(?<!", "(?>"} {
		if at := strings.Index(text, unsupported); at >= 0 && strings.HasPrefix(bad.Expr, unsupported) {
			return &translate.Problem{
				At: translate.Span{From: at, To: at + len(unsupported)}, Message: unsupported + " is not supported",
				Help: "the syntax is RE2's, which has no lookaround and no atomic groups",
			}
		}
	}
	if at := strings.Index(text, bad.Expr); at >= 0 && bad.Expr != "" && bad.Expr != text {
		problem.At = translate.Span{From: at, To: at + len(bad.Expr)}
		problem.Message = fmt.Sprintf("%v: %s", bad.Code, bad.Expr)
	}
	return problem
}
