package transform

import (
	"context"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Attributes removes and then sets attributes. Each value sees the message as it was before the step.
func Attributes(remove []string, set []HeaderValue) Step {
	return Step{Apply: func(_ context.Context, m *message.Message) error {
		texts := make([]string, 0, 8)
		for _, edit := range set {
			text, err := m.Render(edit.Value)
			if err != nil {
				return failed("attribute "+edit.Name, err)
			}
			texts = append(texts, string(text))
		}
		if len(remove) > 0 {
			m.Attributes = slices.DeleteFunc(slices.Clone(m.Attributes), func(a value.Member) bool { return slices.Contains(remove, a.Key) })
		}
		for i, edit := range set {
			m.SetAttribute(edit.Name, value.String(texts[i]))
		}
		return nil
	}}
}
