package natsconn

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Header returns h in the order of its names, since the client keeps no other.
func Header(h nats.Header) message.Header {
	header := make(message.Header, 0, len(h))
	for name, texts := range h {
		for _, text := range texts {
			header = append(header, message.NewField(name, text))
		}
	}
	mapping.Sort(header)
	return header
}

// An Encoder makes what a destination publishes.
type Encoder struct {
	*mapping.Carrier
	settings *settings.NATSOutput
}

// NewEncoder returns one that keeps s.
func NewEncoder(h *driver.Host, s *settings.NATSOutput) Encoder {
	protocol := mapping.Protocol{Sources: []string{"nats", "jetstream"}, Spellings: []string{"traceparent", "tracestate"}}
	return Encoder{mapping.NewCarrier(h, &s.Payload, protocol), s}
}

// Encode returns the message to publish. The error is a [*driver.Error].
func (e Encoder) Encode(m *message.Message) (*nats.Msg, error) {
	subject, err := mapping.Name("subject", e.settings.Subject, m)
	if err != nil {
		return nil, err
	}
	err = brokername.Subject(subject)
	if e.settings.Subject.Func != nil && (strings.HasPrefix(subject, "$JS.") || strings.HasPrefix(subject, "$SYS.")) {
		err = errors.New("is a command to the server, which a message may not choose")
	}
	if err != nil {
		return nil, driver.TemplateError("subject", fmt.Errorf("it %w", err))
	}
	body, header, err := e.Outgoing(m)
	if err != nil {
		return nil, err
	}
	header = e.Keep(m, header, e.travels)
	out := &nats.Msg{Subject: subject, Data: body, Header: nats.Header{}}
	texts := make([]string, len(header))
	for i, f := range header {
		name := f.Spelling()
		texts[i] = f.Value
		switch {
		case f.Name == nats.MsgIdHdr && e.Sets(f.Name): // the server knows no other spelling
			out.Header.Set(nats.MsgIdHdr, f.Value)
		case f.Name == nats.MsgIdHdr:
			out.Header.Set(nats.MsgIdHdr, MsgID(m))
		case out.Header[name] == nil:
			out.Header[name] = texts[i : i+1 : i+1]
		default:
			out.Header.Add(name, f.Value)
		}
	}
	return out, nil
}

// MsgID returns the id by which a stream drops repeats of m.
func MsgID(m *message.Message) string {
	id := m.IdempotencyKey()
	if strings.ContainsAny(id, "\r\n") || strings.TrimSpace(id) != id {
		return mapping.Hash(id)
	}
	return id
}

// travels turns down what NATS cannot write, and a message's own Nats-* headers, which were orders to another server.
func (e Encoder) travels(f message.Field) bool {
	isOrder := strings.HasPrefix(f.Name, "Nats-") && f.Name != nats.MsgIdHdr && !e.Sets(f.Name)
	return !isOrder && message.ValidName(f.Name) && !strings.ContainsAny(f.Value, "\r\n")
}
