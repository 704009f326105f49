package message

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Masker hides secrets.
type Masker interface {
	Mask(string) string
	MaskValue(value.Value) value.Value
}

// MaskEnvelope hides secrets in all of m but its body, which is the sender's and stays whole.
func (m *Message) MaskEnvelope(masker Masker) {
	m.Attributes = masker.MaskValue(m.Attributes.Value()).Members()
	m.Subject, m.Header = masker.Mask(m.Subject), slices.Clone(m.Header)
	for i, f := range m.Header {
		if masked := masker.Mask(f.Value); masked != f.Value {
			m.Header[i] = Field{Name: f.Name, Value: masked, Wire: &Wire{Name: f.Spelling(), Caller: f.FromCaller()}}
		}
	}
}

// RemoveDeadLetterRecord removes the attribute dlq.
func (m *Message) RemoveDeadLetterRecord() {
	m.Attributes = slices.DeleteFunc(slices.Clone(m.Attributes), func(a value.Member) bool { return a.Key == "dlq" })
}
