package message

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A record is a message as the disk buffer stores it. Version 1 was the
// envelope, and so starts with a brace. Version 2 is:
//
//	version (1), flags (1), sniff (1), time received
//	id, source, protocol, subject, content type, key suffix
//	headers, attributes
//	with flagTrace: trace id, span id
//	with flagSent: key, time, properties
//	body, to the end
//
// A number is a varint, text is its length and its bytes, and a time is Unix
// seconds and nanoseconds. A list is its length and its entries. A field is its
// name, its value and a byte: 0 if it is plain, 1 if it is a caller's and no
// more, and 2, or 3 for a caller's, before its spelling, type and data. An
// attribute is its name, 0 before bytes or 1 before JSON, and that text.
const recordVersion = 2

const (
	flagNoBody = 1 << iota
	flagBodyChanged
	flagTrace
	flagSent
	flagKey
)

const (
	fieldCaller = 1 << iota
	fieldDetailed
)

const (
	attributeBytes = iota
	attributeJSON
)

var errRecord = errors.New("the record is cut short or malformed")

// AppendRecord appends all of m, in a form that is quick to write and to read.
func AppendRecord(dst []byte, m *Message) (_ []byte, err error) {
	flags := flag(m.noBody, flagNoBody) | flag(m.bodyChanged, flagBodyChanged) | flag(m.Trace != nil, flagTrace) |
		flag(m.Sent != nil, flagSent) | flag(m.Sent != nil && m.Sent.Key != nil, flagKey)
	dst = putTime(append(dst, recordVersion, flags, byte(m.sniff)), m.ReceivedAt)
	dst = putTexts(dst, m.ID(), m.Source, m.Protocol, m.Subject, m.contentType, m.KeySuffix)
	if dst, err = putAttributes(putFields(dst, m.Header), m.Attributes); err != nil {
		return dst, fmt.Errorf("attributes: %w", err)
	}
	if m.Trace != nil {
		dst = putTexts(dst, m.Trace.TraceID, m.Trace.SpanID)
	}
	if s := m.Sent; s != nil {
		dst = putFields(putTime(putTexts(dst, value.View(s.Key)), s.Time), s.Properties)
	}
	return append(dst, m.body...), nil
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func putTexts(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	return dst
}

func putTime(dst []byte, t time.Time) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, t.Unix()), int64(t.Nanosecond()))
}

func putFields(dst []byte, fields Header) []byte {
	dst = binary.AppendVarint(dst, int64(len(fields)))
	for _, f := range fields {
		dst = putTexts(dst, f.Name, f.Value)
		kind := flag(f.FromCaller(), fieldCaller)
		if w := f.Wire; w == nil || w == FromCaller {
			dst = append(dst, kind)
		} else {
			dst = putTexts(append(dst, kind|fieldDetailed), w.Name, w.Type, w.Data)
		}
	}
	return dst
}

func putAttributes(dst []byte, attributes Attributes) ([]byte, error) {
	dst = binary.AppendVarint(dst, int64(len(attributes)))
	for _, a := range attributes {
		dst = putTexts(dst, a.Key)
		if a.Value.Kind() == value.KindString {
			dst = putTexts(append(dst, attributeBytes), a.Value.Text())
			continue
		}
		text, err := value.Append(nil, a.Value)
		if err != nil {
			return dst, err
		}
		dst = putTexts(append(dst, attributeJSON), value.View(text))
	}
	return dst, nil
}

// ParseRecord reads a record of any version. The message keeps none of its memory.
func ParseRecord(record []byte) (*Message, error) {
	r := recordReader{rest: value.View(record)}
	switch version := r.byte(); version {
	case '{':
		return ParseWire(record)
	case recordVersion:
	default:
		return nil, fmt.Errorf("the record has version %d, which this release does not know", version)
	}
	flags := r.byte()
	m := &Message{sniff: Sniff(r.byte()), ReceivedAt: r.time(), noBody: flags&flagNoBody != 0, bodyChanged: flags&flagBodyChanged != 0}
	for _, text := range []*string{&m.id, &m.Source, &m.Protocol, &m.Subject, &m.contentType, &m.KeySuffix} {
		*text = r.text()
	}
	m.Header = r.fields()
	m.Attributes = r.attributes()
	if flags&flagTrace != 0 {
		m.Trace = &Trace{TraceID: r.text(), SpanID: r.text()}
	}
	if flags&flagSent != 0 {
		m.Sent = &Sent{Key: append([]byte{}, r.text()...), Time: r.time(), Properties: r.fields()}
		if flags&flagKey == 0 {
			m.Sent.Key = nil
		}
	}
	if r.failed {
		return nil, errRecord
	}
	if r.rest != "" {
		m.body = bytes.Clone(record[len(record)-len(r.rest):])
	}
	return m, nil
}

// A recordReader gives zero values once it has failed.
type recordReader struct {
	rest   string
	failed bool
}

func (r *recordReader) fail() { r.rest, r.failed = "", true }

func (r *recordReader) byte() byte {
	if r.rest == "" {
		r.fail()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

func (r *recordReader) number() int64 {
	n, size := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// length reads a count of things that each take at least a byte.
func (r *recordReader) length() int {
	n := r.number()
	if n < 0 || n > int64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *recordReader) text() string {
	n := r.length()
	text := strings.Clone(r.rest[:n])
	r.rest = r.rest[n:]
	return text
}

func (r *recordReader) time() time.Time { return time.Unix(r.number(), r.number()).UTC() }

func (r *recordReader) fields() (fields Header) {
	for range r.length() {
		f := Field{Name: r.text(), Value: r.text()}
		kind := r.byte()
		wire := Wire{Caller: kind&fieldCaller != 0}
		if kind&fieldDetailed != 0 {
			wire.Name, wire.Type, wire.Data = r.text(), r.text(), r.text()
		}
		f.Wire = share(wire)
		fields = append(fields, f)
	}
	return fields
}

func (r *recordReader) attributes() (attributes Attributes) {
	for range r.length() {
		name, kind, text := r.text(), r.byte(), r.text()
		v, ok := value.String(text), true
		if kind != attributeBytes {
			v, ok = value.Parse(text)
		}
		if !ok {
			r.fail()
		}
		attributes = append(attributes, value.Member{Key: name, Value: v})
	}
	return attributes
}
