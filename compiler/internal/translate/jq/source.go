package jq

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/jq/interpreter"
)

// A source is a program's text, with what gojq's tree lacks: positions and references.
type source struct {
	original string
	text     string // with variables in place of references
	slots    []slot // what each of those variables holds
	edits    []edit
	tokens   []token
	module   *translate.Module // nil for the program itself
}

// A slot is one way in which a reference is used.
type slot struct {
	translate.Ref
	retyped bool // an environment variable outside a string
}

// An edit is one replaced reference.
type edit struct{ original, text translate.Span }

// A token is a name, a string or a mark, outside comments. A string's opening
// quote stands for all of it.
type token struct {
	text string
	at   translate.Span
}

var namePattern = regexp.MustCompile(`^[$.@]?\w+(::\w+)?`)

func newSource(original string) *source {
	s := &source{original: original}
	uses := map[int]translate.Use{}
	for _, use := range translate.Uses(original) {
		uses[use.At.From] = use
	}
	var text strings.Builder
	var opened []bool // for each open parenthesis, whether it is an interpolation
	inString := false
	for i := 0; i < len(original); {
		if use, ok := uses[i]; ok {
			from := text.Len()
			text.WriteString(s.variable(use.Ref, inString))
			s.edits = append(s.edits, edit{use.At, translate.Span{From: from, To: text.Len()}})
			i = use.At.To
			continue
		}
		rest, size, isToken := original[i:], 1, !inString
		switch c := rest[0]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			size = min(2, len(rest))
			if strings.HasPrefix(rest, `\(`) {
				opened, inString = append(opened, true), false
				s.tokens = append(s.tokens, token{"(", translate.Span{From: i, To: i + size}})
			}
		case inString:
		case c == '#':
			size, isToken = commentSize(rest), false
		case c == '(':
			opened = append(opened, false)
		case c == ')' && len(opened) > 0:
			inString, opened = opened[len(opened)-1], opened[:len(opened)-1]
		default:
			size, isToken = max(1, len(namePattern.FindString(rest))), c > ' '
		}
		if isToken {
			s.tokens = append(s.tokens, token{rest[:size], translate.Span{From: i, To: i + size}})
		}
		text.WriteString(rest[:size])
		i += size
	}
	s.text = text.String()
	return s
}

// commentSize measures a comment, which a backslash carries over a line's end.
func commentSize(s string) int {
	for i := 0; i < len(s); i++ {
		switch {
		case strings.HasPrefix(s[i:], "\\\r\n"):
			i += 2
		case s[i] == '\\':
			i++
		case s[i] == '\n' || s[i] == '\r':
			return i
		}
	}
	return len(s)
}

// variable returns the jq that stands for a reference.
func (s *source) variable(ref translate.Ref, inString bool) string {
	want := slot{ref, !inString && !ref.Secret}
	i := slices.Index(s.slots, want)
	if i < 0 {
		i, s.slots = len(s.slots), append(s.slots, want)
	}
	if inString {
		return `\(` + interpreter.Variable(i) + ")"
	}
	return "(" + interpreter.Variable(i) + ")"
}

// restore maps a span of the rewritten text to the original.
func (s *source) restore(at translate.Span) translate.Span {
	shift := 0
	for _, e := range s.edits {
		if at.To <= e.text.From {
			break
		}
		if at.From < e.text.To {
			return e.original
		}
		shift = e.original.To - e.text.To
	}
	return translate.Span{From: max(at.From+shift, 0), To: min(at.To+shift, len(s.original))}
}

func (s *source) whole() translate.Span {
	return translate.Span{To: len(strings.TrimRight(s.original, " \t\r\n"))}
}

func (s *source) tokenText(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].text
}

// find returns where a name is used with so many arguments: the first such
// place, not counting the first skip.
func (s *source) find(name string, arity, skip int) translate.Span {
	at := s.whole()
	for i, t := range s.tokens {
		isKey := name[0] != '$' && s.tokenText(i+1) == ":" && s.tokenText(i-1) != "["
		if t.text != name || isKey || s.tokenText(i-1) == "def" || s.tokenText(i-1) == "as" || s.arity(i) != arity {
			continue
		}
		at = t.at
		if skip == 0 {
			break
		}
		skip--
	}
	return at
}

// arity counts the arguments that follow token i.
func (s *source) arity(i int) int {
	if s.tokenText(i+1) != "(" || s.tokenText(i)[0] == '$' {
		return 0
	}
	n, depth := 1, 0
	for _, t := range s.tokens[i+1:] {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")":
			if depth--; depth == 0 {
				return n
			}
		case depth == 1 && t.text == ";":
			n++
		case depth == 1 && t.text == "def":
			n--
		}
	}
	return n
}

// findKeys returns the place that spells out most of the end of a chain of keys.
func (s *source) findKeys(keys []string) translate.Span {
	best, longest, last := s.whole(), 0, keys[len(keys)-1]
	for i, t := range s.tokens {
		n := 0
		for n < len(keys) && strings.HasPrefix(s.tokenText(i-n), ".") && s.tokenText(i - n)[1:] == keys[len(keys)-1-n] {
			n++
		}
		if n > longest {
			best, longest = translate.Span{From: s.tokens[i-n+1].at.From, To: t.at.To}, n
		} else if t.text == last && best == s.whole() {
			best = t.at
		}
	}
	return best
}

// fields returns the chains of keys in the program, such as .a.b, in order.
func (s *source) fields() (chains []string) {
	for i, t := range s.tokens {
		switch {
		case len(t.text) < 2 || t.text[0] != '.':
		case len(chains) > 0 && s.tokens[i-1].text[0] == '.' && s.tokens[i-1].at.To == t.at.From:
			chains[len(chains)-1] += t.text
		default:
			chains = append(chains, t.text)
		}
	}
	return slices.Compact(chains)
}
