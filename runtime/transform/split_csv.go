package transform

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// SplitCSV makes a JSON message of each record. A bad record fails alone, and keeps its lines as its body.
func SplitCSV(s settings.CSV) Split {
	return func(m *message.Message) (Parts, error) {
		text := m.Body()
		read := func() *records.CSV { return records.NewCSV(bytes.NewReader(text), s, len(text)+1) }
		if _, _, err := read().Next(); isFinal(err) && !errors.Is(err, io.EOF) {
			return nil, failed("split", err)
		}
		relabel(m, message.TypeJSON)
		return func(yield func([]byte, error) bool) {
			rows, lines := read(), lineCutter{text, 1}
			var bad error // of the last record, which ends where the next begins
			for {
				record, line, err := rows.Next()
				if errors.Is(err, io.EOF) {
					line = math.MaxInt
				}
				if before := lines.upTo(line); bad != nil && !yield(bytes.TrimRight(before, "\r\n"), failed("split", bad)) {
					return
				}
				bad = err
				switch {
				case errors.Is(err, io.EOF):
					return
				case isFinal(err): // nothing after it can be told apart
					yield(lines.unread, failed("split", err))
					return
				case err == nil && !yield(bytes.Clone(record), nil):
					return
				}
			}
		}, nil
	}
}

func isFinal(err error) bool {
	_, alone := errors.AsType[*records.BadRecord](err)
	return err != nil && !alone
}

type lineCutter struct {
	unread []byte
	line   int // the first of those
}

// upTo takes the lines before the one with a number.
func (c *lineCutter) upTo(line int) []byte {
	start := c.unread
	for ; c.line < line && len(c.unread) > 0; c.line++ {
		_, c.unread, _ = bytes.Cut(c.unread, []byte("\n"))
	}
	return start[:len(start)-len(c.unread)]
}
