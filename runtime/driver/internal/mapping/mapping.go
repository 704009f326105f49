// Package mapping turns what brokers carry into messages, and back.
package mapping

import (
	"bytes"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxKeyBytes is the length above which a sender's idempotency key is ignored.
const maxKeyBytes = 256

// Incoming returns a message that keeps body and header, whose names must be
// canonical. Its type is the header's, or else sniffed. An empty orderingKey is left out.
func Incoming(body []byte, subject string, header message.Header, orderingKey string, attributes ...value.Member) *message.Message {
	m := message.New(body)
	m.Attributes = attributes
	if orderingKey != "" {
		m.Attributes = append(attributes, Text("ordering_key", orderingKey))
	}
	Address(m, subject, header)
	return m
}

// Address gives m its subject and header, and its type as [Incoming] does.
func Address(m *message.Message, subject string, header message.Header) {
	m.Subject, m.Header = subject, header
	if contentType := header.Get("Content-Type"); contentType != "" {
		m.SetContentType(contentType)
	} else {
		m.Sniff(message.SniffAny)
	}
}

// AdoptKey makes the header Idempotency-Key the id of m, and reports whether it could.
func AdoptKey(m *message.Message) bool {
	key := m.Header.Get("Idempotency-Key")
	if key == "" || len(key) > maxKeyBytes {
		return false
	}
	m.SetID(key)
	m.SetAttribute("idempotency_key", value.String(key))
	return true
}

// Text returns an attribute that is a string.
func Text(name, text string) value.Member { return value.Member{Key: name, Value: value.String(text)} }

// Int returns an attribute that is a count or an offset.
func Int(name string, n int64) value.Member { return value.Member{Key: name, Value: value.Int(n)} }

// Bool returns an attribute that is true or false.
func Bool(name string, b bool) value.Member { return value.Member{Key: name, Value: value.Bool(b)} }

// Time returns an attribute that is a time, in RFC 3339.
func Time(name string, t time.Time) value.Member { return Text(name, t.UTC().Format(time.RFC3339Nano)) }

// Outgoing returns the body and the header to send for m. The header has the
// message's own fields that may travel, its Content-Type, and then those of p.
// The error is a [*driver.Error].
func Outgoing(m *message.Message, p *settings.Payload) ([]byte, message.Header, error) {
	body, err := p.Body.Body(m)
	if err != nil {
		return nil, nil, driver.TemplateError("body", err)
	}
	header := driver.AppendForwarded(make(message.Header, 0, len(m.Header)+len(p.Headers)+1), m.Header)
	set := func(name, text string) {
		header = slices.DeleteFunc(header, func(f message.Field) bool { return f.Name == name })
		if text != "" || name != "Content-Type" {
			header = append(header, message.Field{Name: name, Value: text})
		}
	}
	contentType := m.ContentType()
	if p.Body.IsSet() && !bytes.Equal(body, m.Body()) {
		header, contentType = driver.Unsealed(header), driver.TypeOfRendered(body, contentType)
	}
	set("Content-Type", contentType)
	for _, h := range p.Headers {
		text, err := h.Value.Render(m)
		if err != nil {
			return nil, nil, driver.TemplateError("headers."+h.Name, err)
		}
		set(message.CanonicalName(h.Name), text)
	}
	return body, header, nil
}

// Name renders a template that must give a name, such as a topic. The error is a [*driver.Error].
func Name(key string, t settings.Template, m *message.Message) (string, error) {
	name, err := t.Render(m)
	if err == nil && name == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", driver.TemplateError(key, err)
	}
	return name, nil
}

// ClientName returns what a source or destination calls itself to a server.
func ClientName(h *driver.Host) string { return "hikyaku-" + h.RelayName + "-" + h.Name }

var private = regexp.MustCompile(`//[^/,]*@|[?#].*`)

// WithoutURL returns err without the URL that net/http puts in it, which is long and may hold a token.
func WithoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// Shown returns one or more URLs without their credentials and query.
func Shown(urls string) string {
	return private.ReplaceAllStringFunc(urls, func(part string) string {
		if part[0] == '/' {
			return "//"
		}
		return ""
	})
}
