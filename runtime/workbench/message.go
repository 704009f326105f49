package workbench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A sample is a message as a file of tests or cases writes it.
type sample struct {
	Subject     yamljson.Scalar            `json:"subject"`
	ContentType string                     `json:"content_type"`
	Headers     map[string]yamljson.Scalar `json:"headers"`
	Attributes  map[string]json.RawMessage `json:"attributes"`
}

// bodyOf returns a string as it is, and any other value as JSON.
func bodyOf(written json.RawMessage) []byte {
	v, ok := value.Parse(string(written))
	if !ok {
		return nil
	}
	if v.Kind() == value.KindString {
		return []byte(v.Text())
	}
	return written
}

func (s *sample) message(body []byte) *message.Message {
	m := message.New(body)
	m.Subject = string(s.Subject)
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		m.Header = m.Header.Add(message.CanonicalName(name), string(s.Headers[name]))
	}
	for name, text := range s.Attributes {
		v, _ := value.Parse(string(text))
		m.SetAttribute(name, v)
	}
	setType(m, s.ContentType)
	return m
}

func setType(m *message.Message, contentType string) {
	if contentType = cmp.Or(contentType, m.Header.Get("Content-Type")); contentType != "" {
		m.SetContentType(contentType)
	} else {
		m.Sniff(message.SniffText)
	}
}

// fromFlags returns the message that a command's flags describe.
func fromFlags(o order.Message) (_ *message.Message, err error) {
	body := []byte(o.Data)
	if o.Data == "@-" {
		body, err = io.ReadAll(os.Stdin)
	} else if path, ok := strings.CutPrefix(o.Data, "@"); ok {
		body, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	m := message.New(value.TrimBOM(body))
	m.Subject = o.Subject
	for _, header := range o.Headers {
		i := strings.IndexAny(header, ":=")
		if i < 0 || !message.ValidName(header[:i]) {
			return nil, errors.New("--header must be 'Name: value'")
		}
		m.Header = m.Header.Add(message.CanonicalName(header[:i]), strings.TrimSpace(header[i+1:]))
	}
	for _, attribute := range o.Attributes {
		name, text, ok := strings.Cut(attribute, "=")
		if !ok {
			return nil, errors.New("--attr must be NAME=TEXT")
		}
		m.SetAttribute(name, value.String(text))
	}
	setType(m, o.ContentType)
	return m, nil
}
