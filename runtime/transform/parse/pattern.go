package parse

import (
	"errors"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Pattern is a regular expression as the compiler has prepared it.
type Pattern struct {
	// Groups counts its named groups, which are numbered from 0 in the order that they open.
	Groups int
	Fields []Field
	// Program is empty if only Fallback can match it.
	Program []Instruction
	// Fallback takes the texts on which Program gives up. It is nil if that cannot happen.
	Fallback Matcher
}

// A Matcher reports whether text matches. If so, it has set the start and end of each named group in spans, or -1.
type Matcher func(text string, spans []int) bool

// A Field is the text of the first of Groups that took part in a match, or else an object of Fields.
type Field struct {
	Name   string
	Type   Type
	Groups []int
	Fields []Field

	key string // Name as JSON, and a colon
}

var errNoMatch = errors.New("the body does not match the pattern")

// Regex returns the parser for p. It leaves out the fields that took no part in a match.
func Regex(p Pattern) Parser {
	match, fields := p.Matcher(), withKeys(p.Fields)
	pool := &sync.Pool{New: func() any { return new(make([]int, 2*p.Groups)) }}
	return func(dst []byte, text string) ([]byte, error) {
		spans := pool.Get().(*[]int)
		defer pool.Put(spans)
		if !match(text, *spans) {
			return dst, errNoMatch
		}
		return appendObject(dst, fields, text, *spans)
	}
}

func withKeys(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		f := &fields[i]
		f.key, f.Fields = string(value.AppendString(nil, f.Name))+":", withKeys(f.Fields)
	}
	return fields
}

// Matcher returns what matches p.
func (p Pattern) Matcher() Matcher {
	if len(p.Program) == 0 {
		return p.Fallback
	}
	m := newMachine(p.Program, p.Fallback != nil)
	return func(text string, spans []int) bool {
		found := m.search(text, spans)
		if found == gaveUp {
			return p.Fallback(text, spans)
		}
		return found == matched
	}
}

func appendObject(dst []byte, fields []Field, text string, spans []int) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := range fields {
		f := &fields[i]
		if f.Fields != nil {
			before := len(dst)
			dst = append(dst, f.key...)
			start := len(dst)
			if dst, err = appendObject(dst, f.Fields, text, spans); len(dst) == start+len("{}") {
				dst = dst[:before]
			} else {
				dst = append(dst, ',')
			}
		}
		for _, group := range f.Groups {
			if from := spans[2*group]; from >= 0 {
				dst, err = appendValue(append(dst, f.key...), f.Name, text[from:spans[2*group+1]], f.Type)
				break
			}
		}
		if err != nil {
			return dst, err
		}
	}
	return value.Close(dst, '}'), nil
}
