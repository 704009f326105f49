// Package httpin is the source that takes messages as HTTP requests.
//
// A caller is answered with what became of its message, so a 2xx means that it
// is safe and a 5xx that it should be sent again. A caller that hangs up
// cancels nothing. The rules for that are kept apart from the library that
// moves the bytes.
package httpin

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxIDBytes = 256

// A request is an HTTP request whose body has not been read.
type request struct {
	method, path, query string
	remoteAddr          string
	header              message.Header
	length              int64 // -1 if unknown
	body                io.Reader
}

// A listener holds the rules of one source.
type listener struct {
	settings settings.HTTPListen
	methods  []string
	in       driver.Intake
	limit    int
}

func newListener(s settings.HTTPListen) *listener {
	l := &listener{settings: s, methods: []string{"POST", "PUT"}}
	if len(s.Methods) > 0 {
		l.methods = nil
		for _, method := range s.Methods {
			l.methods = append(l.methods, strings.ToUpper(method))
		}
	}
	return l
}

func (l *listener) serve(r *request) answer {
	if !slices.Contains(l.methods, r.method) {
		return status(405, "", "method_not_allowed", nil).with("Allow", strings.Join(l.methods, ", "))
	}
	room := room{in: l.in, limit: l.limit}
	defer room.release()
	body, err := room.read(r.body, r.length)
	if err == nil {
		body, err = room.decode(r, body)
	}
	if err != nil {
		return l.refuse(err)
	}
	m := newMessage(r, body)
	id, w := m.ID(), newWaiter()
	err = l.in.Offer(m, w)
	if room.release(); err != nil {
		return busy(id)
	}
	if outcome, ok := w.wait(); ok {
		return answerFor(id, outcome)
	}
	return status(202, id, "pending", nil)
}

func (l *listener) refuse(err error) answer {
	switch {
	case errors.Is(err, driver.ErrBusy):
		return busy("")
	case errors.Is(err, errTooLarge):
		l.in.Reject("too_large", false, err)
		return status(413, "", "too_large", err)
	}
	l.in.Reject("invalid", false, err)
	return status(400, "", "bad_request", err)
}

func newMessage(r *request, body []byte) *message.Message {
	m := message.New(body)
	m.Subject = r.path
	m.Header = driver.Received(r.header)
	m.SetContentType(m.Header.Get("Content-Type"))
	m.Attributes = message.Attributes{
		{Key: "http.method", Value: value.String(r.method)},
		{Key: "http.path", Value: value.String(r.path)},
		{Key: "remote_addr", Value: value.String(r.remoteAddr)},
	}
	if r.query != "" {
		m.SetAttribute("http.query", value.String(r.query))
	}
	if key := m.Header.Get("Idempotency-Key"); key != "" && len(key) <= maxIDBytes {
		m.SetID(key)
		m.SetAttribute("idempotency_key", value.String(key))
	}
	return m
}
