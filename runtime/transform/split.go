package transform

import (
	"errors"
	"fmt"
	"iter"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Splitter returns the messages in body. They share no memory with it or with
// each other, so one that waits in a queue keeps only its own size alive.
type Splitter func(body []byte) (iter.Seq[*message.Message], error)

// SplitJQ makes a JSON message of each output of a program, which appends them all as one array.
func SplitJQ(program message.Render) Splitter {
	return func(body []byte) (iter.Seq[*message.Message], error) {
		whole := message.New(value.TrimBOM(body))
		if len(whole.Body()) == 0 { // which jq would take for null
			return nil, errors.New("split: the body is empty, and so not JSON")
		}
		out, err := program(nil, whole)
		if err != nil {
			return nil, fmt.Errorf("split: %w", err)
		}
		outputs, ok := value.Parse(value.View(out))
		if !ok {
			return nil, errors.New("split: an output is nested too deeply")
		}
		return func(yield func(*message.Message) bool) {
			for output := range outputs.Items() {
				text, _ := value.Append(nil, output) // what was JSON can be written again
				m := message.New(text)
				if m.SetContentType(message.TypeJSON); !yield(m) {
					return
				}
			}
		}, nil
	}
}
