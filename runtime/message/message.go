// Package message defines what flows through a relay, and its wire form.
//
// A [Message] computes its id, content type and JSON index on first use, so
// even reading one belongs to a single goroutine. [Message.Clone] makes a copy
// for another. Bodies, headers and attributes are never changed in place, which
// is what makes copies cheap.
package message

import (
	"bytes"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Content types that the relay itself assigns.
const (
	TypeJSON   = "application/json"
	TypeText   = "text/plain; charset=utf-8"
	TypeBinary = "application/octet-stream"
)

// A Message is a body with its envelope.
type Message struct {
	Source     string // the name of the source
	Protocol   string // the type of the source
	Subject    string // a path or topic
	Header     Header
	Attributes Attributes
	ReceivedAt time.Time // in UTC
	Trace      *Trace    // nil if the message is not traced
	Sent       *Sent     // nil unless a broker gave the message
	// KeySuffix tells this delivery from the message's others to the same receiver. The relay sets it.
	KeySuffix string
	// Row is that of the destination's table, during an attempt. It is never stored.
	Row *value.Value

	id          string
	ulid        ulid // the id, unless one was set
	part        int  // one more than an index that the id has yet to get
	contentType string
	sniff       Sniff
	noBody      bool
	bodyChanged bool
	decoded     bool
	asked, held uint32 // a bit for each test that is recalled
	body        []byte
	encoded     *encoded   // set if the body was decoded only to be looked at
	doc         *value.Doc // shared by copies that have the same body
	arena       *Arena     // set while the message lives in borrowed memory
}

// A Trace places a message in a distributed trace. Both ids are in hex.
type Trace struct{ TraceID, SpanID string }

// Sent is what a broker's protocol gave beside the body and the headers.
// Expressions do not see it. Messages share it, so it never changes.
type Sent struct {
	// Key is nil if there was none.
	Key []byte
	// Time is the sender's timestamp, or zero.
	Time time.Time
	// Properties are the protocol's other fields, under names that its driver chooses.
	Properties Header
}

// A Render appends to dst what a template or jq program makes of a message. A
// jq program writes its output as JSON, or nothing if it has none.
type Render func(dst []byte, m *Message) ([]byte, error)

// New returns a message received now, with a fresh id. It keeps body, which
// the caller must not change.
func New(body []byte) *Message {
	now := time.Now().UTC()
	return &Message{ReceivedAt: now, ulid: newULID(now), body: body}
}

// ID returns the id that was set, or else the message's ULID.
func (m *Message) ID() string {
	if m.id == "" {
		m.id = m.ulid.String()
	}
	if m.part > 0 {
		m.id, m.part = m.id+"-"+strconv.Itoa(m.part-1), 0
	}
	return m.id
}

// SetID replaces the ULID with the sender's own id.
func (m *Message) SetID(id string) { m.id, m.part = id, 0 }

// SetULID replaces the ULID with one that has these bits.
func (m *Message) SetULID(high, low uint64) { m.id, m.ulid = "", ulid{high, low} }

// IdempotencyKey returns what a receiver drops repeats by: the attribute
// idempotency_key or else the id, and then the delivery's suffix, if it has one.
func (m *Message) IdempotencyKey() string {
	if key, _ := m.Attributes.Get("idempotency_key"); key.Text() != "" {
		return key.Text() + m.KeySuffix
	}
	return m.ID() + m.KeySuffix
}

// Body returns the body, which the caller must not change.
func (m *Message) Body() []byte { return m.body }

// BodyText returns the body as a string that is good for as long as the body.
func (m *Message) BodyText() string { return value.View(m.body) }

// Size returns roughly how much memory m keeps alive, beyond what every message does.
func (m *Message) Size() int64 {
	n := len(m.body) + len(m.Subject) + m.Header.size()
	if m.Sent != nil {
		n += len(m.Sent.Key) + m.Sent.Properties.size()
	}
	if m.encoded != nil {
		n += len(m.encoded.body)
	}
	for _, a := range m.Attributes {
		text, _ := a.Value.Raw()
		if a.Value.Kind() == value.KindString {
			text = a.Value.Text()
		}
		n += len(text)
	}
	return int64(n)
}

// SetBody replaces the body. The content type stays what it was.
func (m *Message) SetBody(body []byte) {
	m.ContentType()
	m.bodyChanged = m.bodyChanged || !bytes.Equal(m.body, body)
	m.body, m.encoded, m.doc, m.noBody = body, nil, nil, false
}

// BodyChanged reports whether the body is no longer the one that was received.
func (m *Message) BodyChanged() bool { return m.bodyChanged }

// SetNoBody makes the body absent, as a tombstone's is. Expressions see an empty one.
func (m *Message) SetNoBody() { m.body, m.doc, m.noBody = nil, nil, true }

// NoBody reports whether the body is absent, as opposed to empty.
func (m *Message) NoBody() bool { return m.noBody }

// Render runs render on m. The result is good for as long as m's body.
func (m *Message) Render(render Render) ([]byte, error) {
	if m.arena != nil && !m.arena.envelopesOnly {
		return m.arena.render(render, m)
	}
	return render(make([]byte, 0, min(len(m.body), 256)), m)
}

// JSON returns the body as scanned for paths, scanning it on first use.
func (m *Message) JSON(paths *value.Paths) *value.Doc {
	if m.doc != nil && m.doc.Covers(paths) {
		return m.doc
	}
	if m.doc == nil || m.doc.Covers(nil) { // a scanned Doc may have other readers
		m.doc = m.arena.newDoc()
	}
	m.doc.Scan(m.body, paths)
	return m.doc
}

// A Sniff says how to tell a content type from a body.
type Sniff uint8

// SniffText gives [TypeJSON] or [TypeText]. SniffAny also gives [TypeBinary],
// for what is not UTF-8.
const (
	SniffText Sniff = iota + 1
	SniffAny
)

// Sniff makes the content type depend on the present body.
func (m *Message) Sniff(s Sniff) { m.sniff = s }

// SetContentType sets the content type and leaves the headers alone.
func (m *Message) SetContentType(contentType string) { m.contentType, m.sniff = contentType, 0 }

// ContentType returns the media type of the body, which may be empty.
func (m *Message) ContentType() string {
	switch {
	case m.sniff == 0:
	case m.JSON(nil).Valid():
		m.SetContentType(TypeJSON)
	case m.sniff == SniffText || utf8.Valid(m.body):
		m.SetContentType(TypeText)
	default:
		m.SetContentType(TypeBinary)
	}
	return m.contentType
}

// Copy returns a message that can be edited apart from m, by the same
// goroutine and for as long as m lives. Their body is scanned once for both.
func (m *Message) Copy() *Message {
	if m.doc == nil {
		m.doc = m.arena.newDoc()
	}
	c := m.arena.newMessage()
	*c = *m
	return c
}

// Part returns the message that is one part of m, and lives as long. It borrows body.
// Its id and its idempotency key are those of m, and then its index.
func (m *Message) Part(index int, body []byte) *Message {
	m.ID()
	p := m.arena.newMessage()
	*p = *m
	if p.arena == nil { // a part that waits must not keep the others alive
		body = bytes.Clone(body)
	}
	p.part = index + 1
	p.body = body
	p.doc = nil
	p.noBody = false
	p.bodyChanged = true
	p.asked = 0
	p.SetAttribute("split.index", value.Int(int64(index)))
	if key, _ := m.Attributes.Get("idempotency_key"); key.Text() != "" {
		p.SetAttribute("idempotency_key", value.String(key.Text()+"-"+strconv.Itoa(index)))
	}
	return p
}

// Borrowed reports whether m lives in an [Arena].
func (m *Message) Borrowed() bool { return m.arena != nil }

// Clone returns a message that can outlive m and go to another goroutine.
func (m *Message) Clone() *Message {
	c := *m
	if c.arena != nil {
		if c.sniff != 0 && c.doc != nil && c.doc.Covers(nil) { // which saves the copy a scan
			c.ContentType()
		}
		c.body, c.Header, c.Attributes = bytes.Clone(c.body), slices.Clone(c.Header), slices.Clone(c.Attributes)
		c.arena, c.doc = nil, nil
	} else if c.doc != nil && !c.doc.Covers(nil) {
		c.doc = nil
	}
	return &c
}

// SetHeader gives the header with a canonical name one value.
func (m *Message) SetHeader(name, text string) {
	m.Header = m.Header.appendWith(m.arena.fields(len(m.Header)+1), name, text)
}

// SetAttribute sets an attribute. v must not be a view of a body.
func (m *Message) SetAttribute(name string, v value.Value) {
	m.Attributes = m.Attributes.appendWith(m.arena.members(len(m.Attributes)+1), name, v)
}

// SetAttributes replaces the attributes with a copy of all, whose names are distinct.
func (m *Message) SetAttributes(all ...value.Member) {
	m.Attributes = append(m.arena.members(len(all)), all...)
}
