package jq

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/jq/interpreter"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// libraryFunctions returns every name/arity that gojq lists.
var libraryFunctions = sync.OnceValue(func() []string {
	query, _ := gojq.Parse("builtins[]")
	var names []string
	for outputs := query.Run(nil); ; {
		name, ok := outputs.Next()
		if !ok {
			return names
		}
		names = append(names, name.(string))
	}
})

// unavailable explains the names that jq has and a relay does not.
var unavailable = map[string]string{
	"input":             "a program sees one message, as its input",
	"inputs":            "a program sees one message, as its input",
	"input_filename":    "a program sees one message, as its input",
	"input_line_number": "a program sees one message, as its input",
	"env":               "write {{env.NAME}}, which is read when the relay starts",
	"$ENV":              "write {{env.NAME}}, which is read when the relay starts",
	"root":              "the input is . and the output is the program's result, as in {id: .id}",
	"this":              "the input is . and a field of it is .id",
	"debug":             "a program has no output but its result",
	"stderr":            "a program has no output but its result",
	"modulemeta":        "modules are resolved when the relay is compiled",
	"keys_unsorted":     "objects are always in key order; use keys",
	"$__loc__":          "a program does not know its own position",
}

func (s *source) parse() (*gojq.Query, *translate.Problem) {
	query, err := interpreter.Parse(s.text)
	if err == nil {
		if query.Term == nil && query.Left == nil && s.module == nil {
			return nil, &translate.Problem{At: s.whole(), Message: "the jq program is empty", Help: `"." passes the body through`}
		}
		return query, nil
	}
	p := &translate.Problem{At: s.whole(), Message: err.Error()}
	if e, ok := errors.AsType[*gojq.ParseError](err); ok {
		p.At = s.restore(translate.Span{From: e.Offset - max(len(e.Token), 1), To: e.Offset})
		switch {
		case p.Message == "unexpected EOF":
			end := s.whole().To
			p.At = translate.Span{From: max(end-1, 0), To: end}
			p.Message = "the jq program ends too soon"
		case p.Message == "unterminated string literal":
			for _, t := range s.tokens {
				if t.text == `"` {
					p.At.From = t.at.From
				}
			}
		case e.Token == "'":
			p.Help = "jq strings take double quotes"
		case slices.ContainsFunc(s.edits, func(e edit) bool { return e.original == p.At }):
			p.Message = "a reference cannot stand here"
			p.Help = "it is one value or part of a string; to use it as a key, write .[{{env.NAME}}]"
		}
	}
	return query, p
}

// compile is the last word on whether gojq accepts the program.
func (s *source) compile(modules []string) *translate.Problem {
	if _, err := interpreter.Compile(s.text, modules, make([]value.Value, len(s.slots))...); err != nil {
		return &translate.Problem{At: s.whole(), Message: err.Error()}
	}
	return nil
}

// undefined describes a call or variable that is not among the names in scope,
// which are $name or name/arity.
func undefined(name string, arity int, inScope []string) translate.Problem {
	if why, ok := unavailable[name]; ok {
		return translate.Problem{Message: name + " is not available in a relay", Help: why}
	}
	isVariable := name[0] == '$'
	p := translate.Problem{Message: fmt.Sprintf("unknown function %q", name)}
	if isVariable {
		p.Message = "unknown variable " + name
	}
	var candidates, arities []string
	for _, known := range slices.Concat(inScope, libraryFunctions()) {
		other, count, _ := strings.Cut(known, "/")
		if other == name {
			arities = append(arities, count)
		} else if _, gone := unavailable[other]; !gone && (other[0] == '$') == isVariable {
			candidates = append(candidates, other)
		}
	}
	if len(arities) > 0 {
		slices.Sort(arities)
		p.Message = fmt.Sprintf("wrong number of arguments to %s: it takes %s, not %d", name, strings.Join(slices.Compact(arities), " or "), arity)
		p.Help = `arguments are separated by ";"`
	} else if nearest, ok := diag.Nearest(name, candidates); ok {
		p.Help = "did you mean " + strconv.Quote(nearest) + "?"
	} else if !isVariable && arity == 0 {
		p.Help = "to read a key, write ." + name
	}
	return p
}
