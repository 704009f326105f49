package records

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// JSON is a [Reader] of JSON values that follow one another. An array at the top gives its elements.
type JSON struct {
	r     io.Reader
	limit int
	buf   []byte
	rest  []byte // the part of buf that has not been looked at
	line  int
	place place

	text    []byte // the value at hand, without its space
	readErr error
	err     error
}

// A place says what may come next, outside a record.
type place uint8

const (
	top place = iota
	arrayStart
	afterElement
	afterComma
)

// NewJSON returns a reader of r. No record may be longer than maxBytes, not counting its space.
func NewJSON(r io.Reader, maxBytes int) *JSON {
	return &JSON{r: r, limit: maxBytes, line: 1, buf: make([]byte, bufferBytes)}
}

// Next implements [Reader].
func (j *JSON) Next() (json []byte, line int, err error) {
	if j.err == nil {
		j.err = j.seek()
	}
	line = j.line
	if j.err == nil {
		j.err = j.collect()
	}
	switch {
	case j.err != nil:
		return nil, line, j.err
	case len(j.text) > j.limit:
		return nil, line, tooLarge(line, j.limit)
	case !utf8.Valid(j.text):
		return nil, line, &BadRecord{Line: line, Reason: notUTF8}
	}
	if _, ok := value.Parse(value.View(j.text)); !ok {
		return nil, line, &BadRecord{Line: line, Reason: "begins a value that is not valid JSON"}
	}
	return j.text, line, nil
}

// more reports whether rest holds a byte, and reads if need be.
func (j *JSON) more() bool {
	for len(j.rest) == 0 && j.readErr == nil {
		var n int
		n, j.readErr = j.r.Read(j.buf)
		j.rest = j.buf[:n]
	}
	return len(j.rest) > 0
}

// seek moves to the first byte of the next record.
func (j *JSON) seek() error {
	for ; j.more(); j.rest = j.rest[1:] {
		switch c := j.rest[0]; {
		case c == '\n':
			j.line++
		case c == ' ', c == '\t', c == '\r':
		case j.place == top && (c == value.BOM[0] || c == value.BOM[1] || c == value.BOM[2]):
		case j.place == top && c >= 0xfe:
			return errUTF16
		case j.place == top && c == '[':
			j.place = arrayStart
		case c == ']' && j.place != top:
			j.place = top
		case c == ',' && j.place == afterElement:
			j.place = afterComma
		case j.place == afterElement, c == ',', c == ']', c == '}':
			return fmt.Errorf("line %d is not valid JSON: unexpected %q", j.line, c)
		default:
			if j.place != top {
				j.place = afterElement
			}
			return nil
		}
	}
	if j.place != top && j.readErr == io.EOF { //nolint:errorlint // a reader never wraps it
		return fmt.Errorf("the JSON ends on line %d, inside its array", j.line)
	}
	return j.readErr
}

// inWord marks the bytes of numbers and literals, and all others that give JSON no shape.
var inWord = func() (table [256]bool) {
	for c := range table {
		table[c] = true
	}
	for _, c := range " \t\r\n\"{}[],:" {
		table[c] = false
	}
	return table
}()

// collect copies one value to text, by its brackets and quotes alone. Past the limit it copies no more.
func (j *JSON) collect() error {
	j.text = j.text[:0]
	first, depth := j.line, 0
	for j.more() {
		switch c := j.rest[0]; c {
		case ' ', '\t', '\r', '\n':
			if c == '\n' {
				j.line++
			}
			j.rest = j.rest[1:]
		case '{', '[':
			depth++
			j.take(1)
		case '}', ']':
			depth--
			j.take(1)
		case ',', ':':
			j.take(1)
		case '"':
			if !j.quoted() {
				return j.unfinished(first)
			}
		default:
			if !j.word() && j.readErr != io.EOF { //nolint:errorlint // a reader never wraps it
				return j.readErr
			}
		}
		if depth == 0 {
			return nil
		}
	}
	return j.unfinished(first)
}

func (j *JSON) unfinished(line int) error {
	if len(j.rest) > 0 || j.readErr == io.EOF { //nolint:errorlint // a reader never wraps it
		return fmt.Errorf("the JSON value that begins on line %d has a quote or a bracket that is never closed", line)
	}
	return j.readErr
}

func (j *JSON) take(n int) {
	if len(j.text) <= j.limit {
		j.text = append(j.text, j.rest[:n]...)
	}
	j.rest = j.rest[n:]
}

// word takes a number or a literal, and reports whether anything follows it.
func (j *JSON) word() bool {
	if n := len(j.text); n > 0 && n <= j.limit && inWord[j.text[n-1]] {
		j.text = append(j.text, ' ') // "1 2" must not become 12
	}
	for j.more() {
		n := 0
		for n < len(j.rest) && inWord[j.rest[n]] {
			n++
		}
		j.take(n)
		if len(j.rest) > 0 {
			return true
		}
	}
	return false
}

// quoted takes a string, and reports whether it is closed on its line.
func (j *JSON) quoted() bool {
	j.take(1)
	for escaped := false; j.more(); j.take(len(j.rest)) {
		for i, c := range j.rest {
			switch {
			case c == '\n':
				return false
			case escaped:
				escaped = false
			case c == '\\':
				escaped = true
			case c == '"':
				j.take(i + 1)
				return true
			}
		}
	}
	return false
}
