package message

import "bytes"

// A Decoder makes the body of a message UTF-8, or says why it cannot. With
// assume, a body that declares no charset is in the one that its source names.
type Decoder func(m *Message, assume bool) error

// Text returns a body that is yet to be split, as UTF-8. d may be nil.
func (d Decoder) Text(body []byte, contentType string) ([]byte, error) {
	if d == nil {
		return body, nil
	}
	m := &Message{body: body, contentType: contentType}
	err := d(m, true)
	return m.body, err
}

// An encoded body is one as it was received.
type encoded struct {
	body        []byte
	contentType string
	relabelled  string // the type that decoding gave it
	changed     bool
}

// DeclaredType returns the content type, or "" if it is yet to be sniffed.
func (m *Message) DeclaredType() string {
	if m.sniff != 0 {
		return ""
	}
	return m.contentType
}

// MarkDecoded says that the body is UTF-8, whatever charset its source names.
func (m *Message) MarkDecoded() { m.decoded = true }

// IsDecoded reports whether a [Decoder] must leave the body alone.
func (m *Message) IsDecoded() bool { return m.decoded }

// SetDecoded replaces the body with the same text in UTF-8, and a declared type with
// contentType. With keep, [Message.AsReceived] can undo that.
func (m *Message) SetDecoded(text []byte, contentType string, keep bool) {
	if keep {
		m.encoded = &encoded{bytes.Clone(m.body), m.DeclaredType(), contentType, m.bodyChanged}
	}
	m.decoded = true
	m.recode(text, contentType, m.bodyChanged || !bytes.Equal(m.body, text))
}

// AsReceived returns m, or if it was decoded only to be looked at, a copy with the bytes that came.
func (m *Message) AsReceived() *Message {
	if m.encoded == nil {
		return m
	}
	c := m.Copy()
	c.encoded = nil
	contentType := m.encoded.contentType
	if m.contentType != m.encoded.relabelled { // a step has set another
		contentType = ""
	}
	c.recode(m.encoded.body, contentType, m.encoded.changed)
	return c
}

func (m *Message) recode(body []byte, contentType string, changed bool) {
	m.body, m.doc, m.bodyChanged = body, nil, changed
	if contentType == "" {
		return
	}
	m.SetContentType(contentType)
	if m.Header.Get("Content-Type") != "" {
		m.SetHeader("Content-Type", contentType)
	}
}
