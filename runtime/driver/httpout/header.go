package httpout

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// header fills empty with the fields of m that HTTP can carry, and that are true of the body that is sent.
func (d *destination) header(empty message.Header, m *message.Message, body []byte) message.Header {
	if d.deadLetters != nil {
		m = m.Clone()
		d.deadLetters.Apply(m)
	}
	header := driver.AppendForwarded(empty, m.Header)
	rendered := d.settings.Body.IsSet() && !bytes.Equal(body, m.Body())
	if rendered || d.settings.Compression == "gzip" {
		header = driver.Unsealed(header)
	}
	if contentType := d.contentType(m, body, rendered); contentType != "" {
		header = slices.DeleteFunc(header, func(f message.Field) bool { return f.Name == "Content-Type" })
		header = append(header, message.Field{Name: "Content-Type", Value: contentType})
	}
	kept := header[:0]
	for _, f := range header {
		switch {
		case hop.Framing(f.Name):
		case message.ValidName(f.Name) && driver.ValidValue(f.Value):
			kept = append(kept, f)
		case message.ValidName(f.Name) && f.Value == m.IdempotencyKey():
			kept = append(kept, message.Field{Name: f.Name, Value: driver.Printable(f.Value)})
		default:
			d.leftOut.Add(1)
		}
	}
	return kept
}

// contentType judges a body that a template has made, unless a step names its type.
func (d *destination) contentType(m *message.Message, body []byte, rendered bool) string {
	inherited := m.ContentType()
	if d.policy.SetByStep("Content-Type") {
		return cmp.Or(m.Header.Get("Content-Type"), inherited)
	}
	byStep := m.BodyChanged() && !strings.Contains(inherited, "json") // not by jq, which labels its output
	if !rendered && !byStep {
		return inherited
	}
	return driver.TypeOfRendered(body, inherited)
}
