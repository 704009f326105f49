package cel

import (
	"slices"
	"strconv"
	"strings"

	celgo "github.com/google/cel-go/cel"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/cel/interpreter"
)

// A source is an expression with a variable in place of each reference, so that
// the reference's value is never parsed. "a{{env.X}}" becomes ("a"+_ref0+"").
type source struct {
	original  string
	text      string
	from      []translate.Span // for each byte of text, the bytes of original that it stands for
	points    []int            // where each code point of text starts, and its end
	variables []variable
}

type variable struct {
	translate.Ref
	name     string
	inString bool
}

func (v variable) retyped() bool { return !v.inString && !v.Secret }

// A substitution builds a source.
type substitution struct {
	*source
	out    []byte
	uses   map[int]translate.Use // by where they start
	prefix string                // of variables; the original does not hold it
}

func newSource(original string) *source {
	s := &substitution{source: &source{original: original}, uses: map[int]translate.Use{}, prefix: "_ref"}
	for _, use := range translate.Uses(original) {
		s.uses[use.At.From] = use
	}
	for n := 0; strings.Contains(original, s.prefix); n++ {
		s.prefix = "_ref" + strconv.Itoa(n) + "_"
	}
	for at := 0; at < len(original); {
		end := tokenEnd(original, at)
		if use, ok := s.uses[at]; ok {
			s.insert("("+s.variable(use, false)+")", use.At)
			end = use.At.To
		} else if prefix, quote := stringOpening(original[at:]); quote != "" {
			s.literal(at, end, prefix, quote)
		} else {
			s.keep(at, end)
		}
		at = end
	}
	s.text = string(s.out)
	for i := range s.text {
		s.points = append(s.points, i)
	}
	s.points = append(s.points, len(s.text))
	return s.source
}

func (s *substitution) keep(from, to int) {
	for i := from; i < to; i++ {
		s.insert(s.original[i:i+1], translate.Span{From: i, To: i + 1})
	}
}

func (s *substitution) insert(text string, standsFor translate.Span) {
	s.out = append(s.out, text...)
	for range len(text) {
		s.from = append(s.from, standsFor)
	}
}

func (s *substitution) variable(use translate.Use, inString bool) string {
	i := slices.IndexFunc(s.variables, func(v variable) bool { return v.Ref == use.Ref && v.inString == inString })
	if i < 0 {
		i = len(s.variables)
		s.variables = append(s.variables, variable{use.Ref, s.prefix + strconv.Itoa(i), inString})
	}
	return s.variables[i].name
}

// literal copies a string or bytes literal, cut at each reference in it.
func (s *substitution) literal(from, to int, prefix, quote string) {
	kept, quotes := from, 0 // quotes counts the bare quote marks just passed
	for at := from + len(prefix) + len(quote); at < to; {
		use, ok := s.uses[at]
		switch {
		case ok && use.At.To <= to:
			if kept == from {
				s.insert("(", translate.Span{From: from, To: from + 1})
			}
			name := s.variable(use, true)
			if strings.ContainsAny(prefix, "bB") {
				name = "bytes(" + name + ")"
			}
			s.keep(kept, at-quotes) // they would run into the closing quote
			s.insert(quote, use.At)
			if quotes > 0 {
				s.insert("+"+strings.Trim(prefix, "rR")+`"`+strings.Repeat(`\`+quote[:1], quotes)+`"`, use.At)
			}
			s.insert("+"+name+"+"+prefix+quote, use.At)
			at, kept, quotes = use.At.To, use.At.To, 0
		case s.original[at] == quote[0]:
			at, quotes = at+1, quotes+1
		case s.original[at] == '\\' && !strings.ContainsAny(prefix, "rR"):
			at, quotes = at+2, 0
		default:
			at, quotes = at+1, 0
		}
	}
	s.keep(kept, to)
	if kept > from {
		s.insert(")", translate.Span{From: to - 1, To: to})
	}
}

// environment declares the variables beside msg.
func (s *source) environment() *celgo.Env {
	if len(s.variables) == 0 {
		return interpreter.Environment()
	}
	var options []celgo.EnvOption
	for _, v := range s.variables {
		declared := celgo.DynType
		if v.inString {
			declared = celgo.StringType
		}
		options = append(options, celgo.Variable(v.name, declared))
	}
	env, err := interpreter.Environment().Extend(options...)
	if err != nil {
		panic(err) // the names are distinct
	}
	return env
}

// span returns the bytes of the original that bytes of the text stand for.
func (s *source) span(from, to int) translate.Span {
	if len(s.from) == 0 {
		return translate.Span{}
	}
	from = min(from, len(s.from)-1)
	return translate.Span{From: s.from[from].From, To: s.from[min(max(to-1, from), len(s.from)-1)].To}
}

// offset returns where a code point of the text starts.
func (s *source) offset(point int32) int { return s.points[min(max(int(point), 0), len(s.points)-1)] }

func (s *source) quote(at translate.Span) string { return s.original[at.From:at.To] }
