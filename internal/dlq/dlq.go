// Package dlq reads files of dead letters, and tells how their replay went.
package dlq

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Letter is one line of dead letters.
type Letter struct {
	// Line counts from 1.
	Line    int
	Wire    []byte
	Message *message.Message
	Record
}

// A Record is a letter's attribute dlq. It is zero in an envelope without one.
type Record struct {
	At                                time.Time
	Route, Destination, Reason, Error string
	Attempts                          int
}

// Read yields each line of r that is not blank. For one that is no envelope it
// yields an error, and goes on. An error of r ends it.
func Read(r io.Reader) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		lines := bufio.NewReader(r)
		for n, err := 1, error(nil); err == nil; n++ {
			var line []byte
			if line, err = lines.ReadBytes('\n'); err != nil && !errors.Is(err, io.EOF) {
				yield(Letter{Line: n}, err)
				return
			}
			line = bytes.TrimSpace(value.TrimBOM(line))
			if len(line) > 0 && !yield(parse(n, line)) {
				return
			}
		}
	}
}

func parse(n int, line []byte) (l Letter, err error) {
	l = Letter{Line: n, Wire: line}
	if l.Message, err = message.ParseWire(line); err != nil {
		return l, err
	}
	record, _ := l.Message.Attributes.Get("dlq")
	field := func(key string) value.Value {
		v, _ := message.Attributes(record.Members()).Get(key)
		return v
	}
	l.Route, l.Destination = field("route").Text(), field("destination").Text()
	l.Reason, l.Error, l.Attempts = field("reason").Text(), field("error").Text(), int(field("attempts").Float())
	l.At, _ = time.Parse(time.RFC3339Nano, field("at").Text()) // zero if there is none
	return l, nil
}

// Invalid is the status of a line that could not even be tried.
const Invalid = "invalid"

// A Result is what became of a letter that was replayed.
type Result struct {
	Line int    `json:"line"`
	ID   string `json:"id,omitempty"`
	// Status is the outcome of the message, or [Invalid].
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
}
