package transform

import (
	"bytes"
	"errors"
	"io"

	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// SplitCSV makes a JSON message of each record. A bad record fails alone, and keeps its line as its body.
func SplitCSV(s settings.CSV) Split {
	return func(m *message.Message) (Parts, error) {
		text := m.Body()
		read := func() *records.CSV { return records.NewCSV(bytes.NewReader(text), s, len(text)+1) }
		if _, _, err := read().Next(); isFinal(err) && !errors.Is(err, io.EOF) {
			return nil, failed("split", err)
		}
		relabel(m, message.TypeJSON)
		return func(yield func([]byte, error) bool) {
			rows, unread, at := read(), text, 1
			for {
				record, line, err := rows.Next()
				if errors.Is(err, io.EOF) {
					return
				}
				if err == nil {
					if !yield(bytes.Clone(record), nil) {
						return
					}
					continue
				}
				for ; at < line; at++ {
					_, unread, _ = bytes.Cut(unread, []byte("\n"))
				}
				if isFinal(err) { // nothing after it can be told apart
					yield(unread, failed("split", err))
					return
				}
				if first, _, _ := bytes.Cut(unread, []byte("\n")); !yield(first, failed("split", err)) {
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
