package transform

import (
	"bytes"
	"errors"
	"iter"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Split finds the parts of a body, and gives m the content type that they have.
type Split func(m *message.Message) (Parts, error)

// Parts yields bodies that are good for as long as the whole, and can be ranged over again.
// One that comes with an error is no message; the error is that part's alone.
type Parts = iter.Seq2[[]byte, error]

// Step returns s as a transform.
func (s Split) Step() Step { return Step{Split: s} }

// SplitJQ makes a JSON message of each output of a program, which appends a line for each.
func SplitJQ(program message.Render) Split {
	return func(m *message.Message) (Parts, error) {
		if len(m.Body()) == 0 { // which jq would take for null
			return nil, errors.New("split: the body is empty, and so not JSON")
		}
		lines, err := m.Render(program)
		if err != nil {
			return nil, failed("split", err)
		}
		relabel(m, message.TypeJSON)
		return func(yield func([]byte, error) bool) {
			for line := range bytes.Lines(lines) {
				if !yield(line[:len(line)-1], nil) {
					return
				}
			}
		}, nil
	}
}

// SplitLines makes a message of each line that is not blank.
func SplitLines() Split {
	return func(m *message.Message) (Parts, error) {
		text := value.TrimBOM(m.Body())
		m.Header = m.Header.Without("Content-Type")
		m.Sniff(message.SniffAny)
		return func(yield func([]byte, error) bool) {
			for line := range bytes.Lines(text) {
				if len(bytes.TrimSpace(line)) > 0 && !yield(bytes.TrimRight(line, "\r\n"), nil) {
					return
				}
			}
		}, nil
	}
}

// Messages is for a source that splits what it has fetched. Either every part is
// sound, or there is an error. The messages share no memory with body or each other.
func (s Split) Messages(body []byte) (iter.Seq[*message.Message], error) {
	whole := message.New(value.TrimBOM(body))
	parts, err := s(whole)
	if err != nil {
		return nil, err
	}
	for _, err := range parts {
		if err != nil {
			return nil, err
		}
	}
	return func(yield func(*message.Message) bool) {
		for body := range parts {
			m := message.New(bytes.Clone(body))
			m.Sniff(message.SniffAny)
			if !yield(m) {
				return
			}
		}
	}, nil
}
