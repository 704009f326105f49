package auth

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Response is what a [Rule] answers.
type Response struct {
	Code   int
	Header message.Header
	Body   []byte
	// Deliver says that the request is also a message, and that this replaces only an answer of success.
	Deliver bool
	// Err is set in place of Code, Header and Body if they could not be made.
	Err error
}

// Text returns a response in plain text, which no browser takes for a page.
func Text(code int, body string) *Response { return typed(code, plainText, []byte(body)) }

const plainText = "text/plain; charset=utf-8"

func typed(code int, contentType string, body []byte) *Response {
	header := message.Header{{Name: "Content-Type", Value: contentType}, {Name: "X-Content-Type-Options", Value: "nosniff"}}
	return &Response{Code: code, Header: header, Body: body}
}

// A Rule answers the request r, whose message is m, or returns nil. The response shares no memory with m's body.
type Rule func(r Request, m *message.Message) *Response

// Rules are tried in order.
type Rules []Rule

// Answer returns the first response, or nil.
func (rules Rules) Answer(r Request, m *message.Message) *Response {
	for _, rule := range rules {
		if response := rule(r, m); response != nil {
			return response
		}
	}
	return nil
}

// Reply adds a rule of the key reply. when is nil for one that always holds.
func Reply(s settings.Reply, when message.Condition) Option {
	s = s.WithDefaults()
	return func(h *host.Host, g *Guard) error {
		failures := h.Warnings("the condition of a reply failed, and counts as false", "guard a field that may be missing with has(...)", time.Minute)
		rule := func(_ Request, m *message.Message) *Response {
			if when != nil {
				holds, err := when(m)
				if err != nil {
					failures.Log("error", err)
				}
				if !holds {
					return nil
				}
			}
			response, err := render(&s, m)
			if err != nil {
				response = &Response{Err: err}
			}
			response.Deliver = s.Deliver
			return response
		}
		if s.Unsigned {
			g.Unsigned = append(g.Unsigned, rule)
		} else {
			g.Signed = append(g.Signed, rule)
		}
		return nil
	}
}

func render(s *settings.Reply, m *message.Message) (*Response, error) {
	body, err := s.Body.Append(nil, m)
	if err != nil {
		return nil, err
	}
	response := typed(s.Status, cmp.Or(s.ContentType, plainText), body)
	for _, entry := range s.Headers {
		text, err := entry.Value.Render(m)
		if err != nil {
			return nil, err
		}
		if !driver.ValidValue(text) {
			return nil, fmt.Errorf("the header %s would hold a control character", entry.Name)
		}
		name := message.CanonicalName(entry.Name)
		response.Header = response.Header.Without(name).Add(name, text)
	}
	return response, nil
}
