package message

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// AppendWire appends m as one line of JSON, without the newline. Reading that
// line back gives the same message, byte for byte, but for its KeySuffix. It is a [Render].
func AppendWire(dst []byte, m *Message) (_ []byte, err error) {
	dst = value.AppendString(append(dst, `{"id":`...), m.ID())
	dst = appendField(dst, `,"source":`, m.Source)
	dst = appendField(dst, `,"protocol":`, m.Protocol)
	dst = appendField(dst, `,"subject":`, m.Subject)
	dst = appendHeader(dst, m.Header)
	dst = appendField(dst, `,"content_type":`, m.ContentType())
	dst = appendBody(dst, m)
	if len(m.Attributes) > 0 {
		if dst, err = value.Append(append(dst, `,"attributes":`...), m.Attributes.Value()); err != nil {
			return dst, fmt.Errorf("attributes: %w", err)
		}
	}
	dst = append(m.ReceivedAt.AppendFormat(append(dst, `,"received_at":"`...), time.RFC3339Nano), '"')
	if m.Trace != nil {
		dst = appendField(dst, `,"trace_id":`, m.Trace.TraceID)
		dst = appendField(dst, `,"span_id":`, m.Trace.SpanID)
	}
	return append(appendExact(dst, m), '}'), nil
}

func appendField(dst []byte, key, text string) []byte {
	if text == "" {
		return dst
	}
	return value.AppendString(append(dst, key...), text)
}

func appendHeader(dst []byte, h Header) []byte {
	if len(h) == 0 {
		return dst
	}
	var buf [16]Field
	sorted := append(buf[:0], h...)
	slices.SortStableFunc(sorted, byName)
	dst = append(dst, `,"headers":{`...)
	for i, f := range sorted {
		if i == 0 || sorted[i-1].Name != f.Name {
			dst = append(value.AppendString(dst, f.Name), ":["...)
		}
		dst = append(value.AppendString(dst, f.Value), ',')
		if i+1 == len(sorted) || sorted[i+1].Name != f.Name {
			dst = append(value.Close(dst, ']'), ',')
		}
	}
	return value.Close(dst, '}')
}

func byName(a, b Field) int { return strings.Compare(a.Name, b.Name) }

func appendBody(dst []byte, m *Message) []byte {
	text := m.BodyText()
	if !utf8.ValidString(text) {
		return append(base64.StdEncoding.AppendEncode(append(dst, `,"body_base64":"`...), m.body), '"')
	}
	// Inline JSON must survive any other encoder, and null would read as no body.
	if text != "null" && !changedByEncoders(text) && m.JSON(nil).Valid() && !nearDepthLimit(text) {
		const key = `,"body":`
		if out := value.AppendCompact(append(dst, key...), text); len(out) == len(dst)+len(key)+len(text) {
			return out
		}
	}
	return appendField(dst, `,"body_text":`, text)
}

func changedByEncoders(text string) bool {
	return slices.ContainsFunc([]string{"<", ">", "&", "\u2028", "\u2029"}, func(s string) bool { return strings.Contains(text, s) })
}

// nearDepthLimit reports whether one more level would make text too deep to be JSON.
func nearDepthLimit(text string) bool {
	if len(text) < 2*value.MaxDepth {
		return false
	}
	_, ok := value.Parse("[" + text + "]")
	return !ok
}

// ParseWire reads a line that [AppendWire] wrote. Each field gets memory of its
// own, so that none keeps the line or a replaced body alive. Only the id is
// required; a missing time is now.
func ParseWire(line []byte) (*Message, error) {
	wire, ok := value.Parse(value.View(line))
	if !ok || wire.Kind() != value.KindObject {
		return nil, errors.New("envelope is not a JSON object")
	}
	m, exact := New(nil), value.Null
	for key, v := range wire.All() {
		if key == "exact" {
			exact = detach(v)
		}
		if v.Kind() == value.KindNull {
			continue
		}
		if err := m.setWireField(key, v); err != nil {
			return nil, fmt.Errorf("envelope field %q: %w", key, err)
		}
	}
	if err := m.restoreExact(exact); err != nil {
		return nil, fmt.Errorf(`envelope field "exact": %w`, err)
	}
	if m.id == "" {
		return nil, errors.New(`envelope has no "id"`)
	}
	return m, nil
}

func (m *Message) setWireField(key string, v value.Value) (err error) {
	want := value.KindString
	switch key {
	case "id":
		m.id = strings.Clone(v.Text())
	case "source":
		m.Source = strings.Clone(v.Text())
	case "protocol":
		m.Protocol = strings.Clone(v.Text())
	case "subject":
		m.Subject = strings.Clone(v.Text())
	case "content_type":
		m.contentType = strings.Clone(v.Text())
	case "body":
		m.body, err = inlineBody(v)
		return err
	case "body_text":
		m.body = v.AppendText(nil)
	case "body_base64":
		m.body, err = base64.StdEncoding.DecodeString(v.Text())
	case "headers":
		want = value.KindObject
		m.Header, err = parseHeader(detach(v))
	case "attributes":
		want = value.KindObject
		m.Attributes = detach(v).Members()
	case "received_at":
		m.ReceivedAt, err = parseTime(strings.Clone(v.Text())) // its error quotes the text
	case "trace_id":
		m.trace().TraceID = strings.Clone(v.Text())
	case "span_id":
		m.trace().SpanID = strings.Clone(v.Text())
	default:
		return nil
	}
	if v.Kind() != want {
		return fmt.Errorf("want %v, found %v", want, v.Kind())
	}
	return err
}

// parseTime refuses a time that could be written in UTC but not read again.
func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, text)
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
		return t, errors.New("in UTC, its year does not have four digits")
	}
	return t, err
}

// detach returns a copy of an object that is a view.
func detach(v value.Value) value.Value {
	if text, ok := v.Raw(); ok {
		v, _ = value.Parse(strings.Clone(text))
	}
	return v
}

func (m *Message) trace() *Trace {
	if m.Trace == nil {
		m.Trace = new(Trace)
	}
	return m.Trace
}

func inlineBody(v value.Value) ([]byte, error) {
	if text, ok := v.Raw(); ok {
		return []byte(text), nil
	}
	if text, ok := v.Escaped(); ok {
		return []byte(`"` + text + `"`), nil
	}
	return value.Append(nil, v)
}

func parseHeader(names value.Value) (Header, error) {
	var h Header
	for name, list := range names.All() {
		if list.Kind() != value.KindArray {
			return nil, fmt.Errorf("%q must be a list of strings", name)
		}
		for text := range list.Items() {
			if text.Kind() != value.KindString {
				return nil, fmt.Errorf("%q must be a list of strings", name)
			}
			h = append(h, Field{Name: CanonicalName(name), Value: text.Text()})
		}
	}
	return h, nil
}
