package jq

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errNesting = errors.New("JSON nested deeper than 10000 levels")

// WriteText adds JSON text to the current output.
func (r *Run) WriteText(text string) {
	r.out = append(r.out, text...)
}

// Write adds v to the current output.
func (r *Run) Write(v value.Value) { r.write(v, 0) }

// write walks built containers itself, to count them: one that holds the same
// value many times over can be far larger than the memory that it takes.
func (r *Run) write(v value.Value, depth int) {
	raw, isView := v.Raw()
	switch {
	case isView && r.Verbatim && isIterable(v):
		if strings.IndexByte(raw, '\n') < 0 && strings.IndexByte(raw, '\r') < 0 {
			r.out = append(r.out, raw...)
		} else {
			r.out = value.AppendCompact(r.out, raw)
		}
		r.spend(len(raw) + stepWork)
	case isView || !isIterable(v):
		before := len(r.out)
		out, err := value.Append(r.out, v)
		if err != nil {
			panic(abort{err})
		}
		r.out = out
		r.spend(len(out) - before + 2*len(raw) + stepWork)
	case depth == value.MaxDepth:
		panic(abort{errNesting})
	case isArray(v):
		r.out = append(r.out, '[')
		for _, item := range v.Slice() {
			r.write(item, depth+1)
			r.out = append(r.out, ',')
		}
		r.Close(']')
	default:
		r.out = append(r.out, '{')
		for _, m := range v.Members() {
			r.out = append(value.AppendString(r.out, m.Key), ':')
			r.spend(len(m.Key))
			r.write(m.Value, depth+1)
			r.out = append(r.out, ',')
		}
		r.Close('}')
	}
	r.checkOutput()
}

func (r *Run) checkOutput() {
	if len(r.out)-r.start > maxBuilt {
		panic(abort{ErrTooBig})
	}
	r.hold()
}

// Comma ends an item of an array.
func (r *Run) Comma() {
	r.out = append(r.out, ',')
	r.checkOutput()
}

// Close ends an array or object that has a comma after every entry.
func (r *Run) Close(bracket byte) {
	r.out = value.Close(r.out, bracket)
	r.Step()
}

// End ends the current output.
func (r *Run) End() {
	switch {
	case r.All:
		r.out = append(r.out, '\n')
		r.checkOutput()
	case r.kept > r.start:
		panic(abort{errSecondOutput})
	}
	r.kept = len(r.out)
}

// ToJSON is tojson.
func (r *Run) ToJSON(v value.Value) value.Value {
	text := r.encode(nil, v, maxBuilt)
	return r.newString(value.View(text))
}

// ToString is tostring.
func (r *Run) ToString(v value.Value) value.Value {
	if isString(v) {
		return v
	}
	if digits, ok := v.Digits(); ok {
		return value.String(digits)
	}
	return r.ToJSON(v)
}

func (r *Run) text(v value.Value) string { return r.str(r.ToString(v)) }

// encode appends v as jq prints it, which escapes less than an output does and
// has a text for every number. It may stop once dst is longer than limit.
func (r *Run) encode(dst []byte, v value.Value, limit int) []byte {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	switch v.Kind() {
	case value.KindString:
		return quote(dst, r.str(v), limit)
	case value.KindArray:
		dst = append(dst, '[')
		for item := range r.open(v).Items() {
			if len(dst) > limit {
				return dst
			}
			dst = append(r.encode(dst, item, limit), ',')
		}
		return value.Close(dst, ']')
	case value.KindObject:
		dst = append(dst, '{')
		for _, m := range r.members(v) {
			if len(dst) > limit {
				return dst
			}
			dst = append(r.encode(append(quote(dst, m.Key, limit), ':'), m.Value, limit), ',')
		}
		return value.Close(dst, '}')
	}
	if _, written := v.Digits(); !written {
		if f := v.Float(); math.IsNaN(f) {
			v = value.Null
		} else if math.IsInf(f, 0) {
			v = value.Float(math.Copysign(math.MaxFloat64, f))
		}
	}
	dst, _ = value.Append(dst, v) // a finite scalar cannot fail
	return dst
}

func quote(dst []byte, s string, limit int) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for s != "" && len(dst) <= limit {
		c, size := utf8.DecodeRuneInString(s)
		switch {
		case c == utf8.RuneError && size == 1:
			dst = append(dst, `\ufffd`...)
		case c >= ' ' && c != '"' && c != '\\' && c != 0x7f:
			dst = append(dst, s[:size]...)
		default:
			if i := strings.IndexByte("\"\\\b\f\n\r\t", s[0]); i >= 0 {
				dst = append(dst, '\\', `"\bfnrt`[i])
			} else {
				dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			}
		}
		s = s[size:]
	}
	return append(dst, '"')
}

// Part runs a stretch of a long program. It keeps Go from compiling that as part of its caller.
//
//go:noinline
func Part(stretch func() error) error { return stretch() }
