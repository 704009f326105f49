package natsconn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Header returns h with canonical names, sorted.
func Header(h nats.Header) message.Header {
	header := make(message.Header, 0, len(h))
	for name, texts := range h {
		for _, text := range texts {
			header = append(header, message.Field{Name: message.CanonicalName(name), Value: text})
		}
	}
	slices.SortStableFunc(header, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	return header
}

// An Encoder makes what a destination publishes.
type Encoder struct {
	settings  *settings.NATSOutput
	spellings mapping.Spellings
}

// NewEncoder returns one that keeps s.
func NewEncoder(s *settings.NATSOutput) Encoder {
	spellings := mapping.Spell(&s.Payload, "traceparent", "tracestate")
	if spellings[nats.MsgIdHdr] != "" {
		spellings[nats.MsgIdHdr] = nats.MsgIdHdr // the server knows no other spelling
	}
	return Encoder{s, spellings}
}

// Encode leaves out the message's own Nats-* headers, which were orders to another server.
// The error is a [*driver.Error].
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
		return nil, driver.TemplateError("subject", fmt.Errorf("%.80q %w", subject, err))
	}
	body, header, err := mapping.Outgoing(m, &e.settings.Payload)
	if err != nil {
		return nil, err
	}
	out, texts := &nats.Msg{Subject: subject, Data: body, Header: nats.Header{}}, make([]string, len(header))
	for i, f := range header {
		if _, configured := e.spellings[f.Name]; !configured && strings.HasPrefix(f.Name, "Nats-") {
			continue
		}
		name := e.spellings.Of(f.Name)
		if texts[i] = f.Value; out.Header[name] == nil {
			out.Header[name] = texts[i : i+1 : i+1]
		} else {
			out.Header.Add(name, f.Value)
		}
	}
	return out, nil
}
