package message

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The envelope's field "exact" holds what its other fields cannot say. Most
// messages need none. In it, text that is not UTF-8 stands under NAME_base64.

// appendExact appends that field, if m needs it.
func appendExact(dst []byte, m *Message) []byte {
	const key = `,"exact":{`
	dst = append(dst, key...)
	start := len(dst)
	dst = appendIfBinary(dst, "id", m.ID())
	dst = appendIfBinary(dst, "subject", m.Subject)
	dst = appendIfBinary(dst, "content_type", m.contentType)
	dst = appendBinaryAttributes(dst, m.Attributes)
	if needsList(m) {
		dst = appendFields(append(dst, `"headers":`...), m.Header, false)
	}
	if m.noBody {
		dst = append(dst, `"no_body":true,`...)
	}
	if m.Sent != nil {
		dst = appendSent(dst, m.Sent)
	}
	if len(dst) == start {
		return dst[:start-len(key)]
	}
	if m.bodyChanged { // it matters only beside a sender's own headers
		dst = append(dst, `"body_changed":true,`...)
	}
	return value.Close(dst, '}')
}

// needsList reports whether an object of names and texts would lose something
// of m's headers. Only between brokers does the order of different names mean anything.
func needsList(m *Message) bool {
	return m.Sent != nil && !slices.IsSortedFunc(m.Header, byName) || slices.ContainsFunc(m.Header, func(f Field) bool {
		return f.Wire != nil || !utf8.ValidString(f.Name) || !utf8.ValidString(f.Value)
	})
}

// appendBytes appends a member and a comma.
func appendBytes(dst []byte, key, text string) []byte {
	dst = append(append(dst, '"'), key...)
	if utf8.ValidString(text) {
		return append(value.AppendString(append(dst, `":`...), text), ',')
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `_base64":"`...), []byte(text)), `",`...)
}

func appendIfBinary(dst []byte, key, text string) []byte {
	if utf8.ValidString(text) {
		return dst
	}
	return appendBytes(dst, key, text)
}

func appendBinaryAttributes(dst []byte, attributes Attributes) []byte {
	var binary Header
	for _, a := range attributes {
		if a.Value.Kind() == value.KindString && !utf8.ValidString(a.Value.Text()) {
			binary = append(binary, Field{Name: a.Key, Value: a.Value.Text()})
		}
	}
	if binary == nil {
		return dst
	}
	return appendFields(append(dst, `"attributes":`...), binary, true)
}

// appendFields appends a list and a comma. Without allValues it leaves out each
// value that the envelope's "headers" has, so that a person can edit it there.
func appendFields(dst []byte, fields Header, allValues bool) []byte {
	dst = append(dst, '[')
	for _, f := range fields {
		dst = appendBytes(append(dst, '{'), "name", f.Spelling())
		if usualName(f.Spelling(), allValues) != f.Name {
			dst = appendBytes(dst, "as", f.Name)
		}
		if allValues || strings.ContainsRune(f.Name, utf8.RuneError) || !utf8.ValidString(f.Value) {
			dst = appendBytes(dst, "value", f.Value)
		}
		if f.Wire != nil && f.Wire.Type != "" {
			dst = appendBytes(dst, "type", f.Wire.Type)
		}
		if f.Wire != nil && f.Wire.Data != "" {
			dst = appendBytes(dst, "data", f.Wire.Data)
		}
		if f.FromCaller() {
			dst = append(dst, `"caller":true,`...)
		}
		dst = append(value.Close(dst, '}'), ',')
	}
	return append(value.Close(dst, ']'), ',')
}

// usualName is the name that a spelling stands for. Only headers have canonical names.
func usualName(spelling string, literal bool) string {
	if literal {
		return spelling
	}
	return CanonicalName(spelling)
}

func appendSent(dst []byte, s *Sent) []byte {
	dst = append(dst, `"sent":{`...)
	if s.Key != nil {
		dst = appendBytes(dst, "key", value.View(s.Key))
	}
	switch t := s.Time.UTC(); {
	case t.IsZero():
	case t.Year() >= 0 && t.Year() <= 9999:
		dst = appendBytes(dst, "time", t.Format(time.RFC3339Nano))
	default: // RFC 3339 cannot write it, as when a sender took microseconds for milliseconds
		dst = appendBytes(dst, "time", fmt.Sprintf("@%d.%09d", t.Unix(), t.Nanosecond()))
	}
	if len(s.Properties) > 0 {
		dst = appendFields(append(dst, `"properties":`...), s.Properties, true)
	}
	return append(value.Close(dst, '}'), ',')
}

// An exactReader reads the parts of "exact", and keeps the first error.
type exactReader struct{ err error }

func member(object value.Value, key string) value.Value {
	v, _ := Attributes(object.Members()).Get(key)
	return v
}

func (r *exactReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// bytes returns what appendBytes wrote, or else fallback.
func (r *exactReader) bytes(object value.Value, key, fallback string) (text string, found bool) {
	if v := member(object, key); v.Kind() == value.KindString {
		return v.Text(), true
	}
	v := member(object, key+"_base64")
	if v.Kind() != value.KindString {
		return fallback, false
	}
	decoded, err := base64.StdEncoding.DecodeString(v.Text())
	r.fail(err)
	return string(decoded), true
}

// fields reads a list. It takes the values that the list lacks from plain, and
// leaves out a field that has none there. What else plain holds comes last.
func (r *exactReader) fields(list value.Value, plain Header, literal bool) (fields Header) {
	if list.Kind() != value.KindArray {
		return plain
	}
	unused := map[string][]string{}
	for _, f := range plain {
		unused[f.Name] = append(unused[f.Name], f.Value)
	}
	for entry := range list.Items() {
		f, hasValue := r.field(entry, literal)
		name := string([]rune(f.Name)) // as JSON has it
		if values := unused[name]; len(values) > 0 {
			if !hasValue {
				f.Value, hasValue = values[0], true
			}
			unused[name] = values[1:]
		}
		if hasValue {
			fields = append(fields, f)
		}
	}
	for _, f := range plain {
		for _, text := range unused[f.Name] {
			fields = append(fields, Field{Name: f.Name, Value: text})
		}
		delete(unused, f.Name)
	}
	return fields
}

func (r *exactReader) field(entry value.Value, literal bool) (f Field, hasValue bool) {
	spelling, named := r.bytes(entry, "name", "")
	if !named {
		r.fail(errors.New(`a field has no "name"`))
	}
	f.Name, _ = r.bytes(entry, "as", usualName(spelling, literal))
	f.Value, hasValue = r.bytes(entry, "value", "")
	wire := Wire{Caller: member(entry, "caller").Bool()}
	wire.Type, _ = r.bytes(entry, "type", "")
	wire.Data, _ = r.bytes(entry, "data", "")
	if spelling != f.Name {
		wire.Name = spelling
	}
	f.Wire = share(wire)
	return f, hasValue
}

// share returns w as a field holds it.
func share(w Wire) *Wire {
	switch w {
	case Wire{}:
		return nil
	case *FromCaller:
		return FromCaller
	}
	return new(w)
}

func (r *exactReader) sent(object value.Value) *Sent {
	if object.Kind() != value.KindObject {
		return nil
	}
	s := &Sent{Properties: r.fields(member(object, "properties"), nil, true)}
	if key, ok := r.bytes(object, "key", ""); ok {
		s.Key = append([]byte{}, key...)
	}
	text, ok := r.bytes(object, "time", "")
	if !ok {
		return s
	}
	var err error
	if unix, ok := strings.CutPrefix(text, "@"); ok {
		s.Time, err = parseUnixTime(unix)
	} else {
		s.Time, err = parseTime(text)
	}
	r.fail(err)
	return s
}

func parseUnixTime(text string) (time.Time, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return time.Time{}, err
	}
	nanoseconds, err := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(seconds, nanoseconds).UTC(), err
}

// restoreExact completes a message whose other fields have been read.
func (m *Message) restoreExact(exact value.Value) error {
	if exact.Kind() == value.KindNull {
		return nil
	}
	if exact.Kind() != value.KindObject {
		return fmt.Errorf("want object, found %v", exact.Kind())
	}
	var r exactReader
	m.id, _ = r.bytes(exact, "id", m.id)
	m.Subject, _ = r.bytes(exact, "subject", m.Subject)
	m.contentType, _ = r.bytes(exact, "content_type", m.contentType)
	for _, a := range r.fields(member(exact, "attributes"), nil, true) {
		m.SetAttribute(a.Name, value.String(a.Value))
	}
	m.Header = r.fields(member(exact, "headers"), m.Header, false)
	m.noBody = member(exact, "no_body").Bool() && len(m.body) == 0
	m.bodyChanged = member(exact, "body_changed").Bool()
	m.Sent = r.sent(member(exact, "sent"))
	return r.err
}
