// Package records reads CSV and JSON texts as a stream of JSON values.
//
// A reader holds one record at a time, and takes UTF-8, with or without a
// byte-order mark. Another charset is for the caller to decode.
package records

import (
	"errors"
	"fmt"
)

// A Reader gives the records of one text.
type Reader interface {
	// Next returns a record as compact JSON, which is good until the next call, and the
	// line on which it begins. Reading can go on after a [*BadRecord]. Any other
	// error is final, and is [io.EOF] at the end.
	Next() (json []byte, line int, err error)
}

// A BadRecord is the error for one record. Those after it can still be read.
type BadRecord struct {
	Line     int
	Reason   string // completes the sentence "line N ..."
	TooLarge bool
}

func (e *BadRecord) Error() string { return fmt.Sprintf("line %d %s", e.Line, e.Reason) }

const (
	bufferBytes = 32 << 10
	notUTF8     = "is not UTF-8; set charset, or save it as UTF-8"
)

var errUTF16 = errors.New("the input is UTF-16; set charset, or save it as UTF-8")

func tooLarge(line, limit int) *BadRecord {
	return &BadRecord{Line: line, Reason: fmt.Sprintf("begins a record of more than %d bytes", limit), TooLarge: true}
}
