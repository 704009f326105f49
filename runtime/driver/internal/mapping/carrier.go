package mapping

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// deadLetterHeaders pairs the members of the attribute dlq with the headers that carry them.
var deadLetterHeaders = [...]struct{ member, header string }{
	{"reason", "X-Hikyaku-Dlq-Reason"}, {"route", "X-Hikyaku-Dlq-Route"}, {"destination", "X-Hikyaku-Dlq-Destination"},
}

// A Protocol describes a broker to a [Carrier].
type Protocol struct {
	// Sources are the types of source that speak it.
	Sources []string
	// Spellings are how it writes headers that the relay makes, such as content-type.
	Spellings []string
}

// A Carrier shapes the messages of one broker destination. A message from the
// same protocol keeps its headers as they came, with their order, spelling and
// types. A Carrier is safe for concurrent use.
type Carrier struct {
	payload     *settings.Payload
	sources     []string
	usual       map[string]*message.Wire // by canonical name
	configured  message.Header           // the names of payload.Headers
	deadLetters bool
	leftOut     metric.Counter
}

// NewCarrier returns a carrier that keeps payload.
func NewCarrier(h *driver.Host, payload *settings.Payload, p Protocol) *Carrier {
	c := &Carrier{
		payload: payload, sources: p.Sources, usual: map[string]*message.Wire{},
		deadLetters: h.DeadLetters, leftOut: metric.Lazy(h.Metrics, metric.HeadersLeftOut, h.Name),
	}
	for _, name := range p.Spellings {
		f := message.NewField(name, "")
		c.usual[f.Name] = f.Wire
	}
	for _, header := range payload.Headers {
		c.configured = append(c.configured, message.NewField(header.Name, ""))
	}
	return c
}

// Native reports whether m came by the destination's own protocol.
func (c *Carrier) Native(m *message.Message) bool {
	return m.Sent != nil && slices.Contains(c.sources, m.Protocol)
}

// Untouched reports whether m is native, and leaves with the body that it came with.
func (c *Carrier) Untouched(m *message.Message) bool {
	return c.Native(m) && !m.BodyChanged() && !c.payload.Body.IsSet()
}

// Properties returns the protocol's other fields if m is native, or else nil.
func (c *Carrier) Properties(m *message.Message) message.Header {
	if !c.Native(m) {
		return nil
	}
	return m.Sent.Properties
}

// Expiry returns the property that says when a native message expires. A dead letter has none, since it must last.
func (c *Carrier) Expiry(m *message.Message, property string) string {
	if c.deadLetters {
		return ""
	}
	return c.Properties(m).Get(property)
}

// Sets reports whether the spec sets the header with a canonical name.
func (c *Carrier) Sets(name string) bool {
	_, ok := c.configured.Lookup(name)
	return ok
}

// Outgoing returns the body and the header to send for m. The caller owns the
// header, and writes each name as its Spelling. The error is a [*driver.Error].
func (c *Carrier) Outgoing(m *message.Message) ([]byte, message.Header, error) {
	body, err := c.payload.Body.Body(m)
	if err != nil {
		return nil, nil, driver.TemplateError("body", err)
	}
	header := c.ownHeader(m)
	switch {
	case c.Untouched(m):
		header = withSentType(header, m.Sent)
	case c.payload.Body.IsSet():
		header = c.withType(driver.Unsealed(header), driver.TypeOfRendered(body, m.ContentType()))
	default:
		header = c.withType(header, m.ContentType())
	}
	for i, f := range c.configured {
		if f.Value, err = c.payload.Headers[i].Value.Render(m); err != nil {
			return nil, nil, driver.TemplateError("headers."+f.Spelling(), err)
		}
		header = without(header, f.Name)
		if f.Value != "" || f.Name != "Content-Type" {
			header = append(header, f)
		}
	}
	if c.deadLetters {
		header = withDeadLetter(header, m)
	}
	if m.Sent != nil && !c.Native(m) {
		c.LeaveOut(m, countOwnProperties(m.Sent.Properties))
	}
	return body, header, nil
}

// countOwnProperties counts those that only their own protocol has a place for, and that say more than the message does.
func countOwnProperties(properties message.Header) (n int) {
	for _, f := range properties {
		switch f.Spelling() {
		case "message_id", "correlation_id", "correlation_data", "response_topic", "reply_to", "reply_to_session_id", "to",
			"type", "app_id", "user_id", "priority", "expiration", "message_expiry", "partition_key":
			if f.Value != "" { // or it is only the place of a Redis field
				n++
			}
		}
	}
	return n
}

// ownHeader returns a copy of the fields of m that travel.
func (c *Carrier) ownHeader(m *message.Message) message.Header {
	header := driver.AppendForwarded(make(message.Header, 0, len(m.Header)+len(c.configured)+1), m.Header)
	native := c.Native(m)
	if native && m.Trace == nil {
		return header
	}
	for i, f := range header {
		fromSender := native && f.Name != "Traceparent" && f.Name != "Tracestate"
		if usual := c.usual[f.Name]; usual != nil && !fromSender && f.Spelling() == f.Name {
			header[i].Wire = usual
		}
	}
	return header
}

// withSentType adds the content type that the protocol gave apart from the headers. A copy gets no guessed one.
func withSentType(header message.Header, sent *message.Sent) message.Header {
	isPlainType := func(f message.Field) bool { return f.Name == "Content-Type" && WireType(f) == "" }
	if i := slices.IndexFunc(sent.Properties, isPlainType); i >= 0 && !slices.ContainsFunc(header, isPlainType) {
		return append(header, sent.Properties[i])
	}
	return header
}

func (c *Carrier) withType(header message.Header, contentType string) message.Header {
	if contentType != "" && header.Get("Content-Type") == contentType {
		return header
	}
	header = without(header, "Content-Type")
	if contentType == "" {
		return header
	}
	return append(header, message.Field{Name: "Content-Type", Value: contentType, Wire: c.usual["Content-Type"]})
}

func withDeadLetter(header message.Header, m *message.Message) message.Header {
	for _, d := range deadLetterHeaders {
		header = without(header, d.header)
		if text := deadLetterText(m, d.member); text != "" {
			header = append(header, message.Field{Name: d.header, Value: text})
		}
	}
	return header
}

func deadLetterText(m *message.Message, member string) string {
	record, _ := m.Attributes.Get("dlq")
	v, _ := record.Get(member)
	return v.Text()
}

func without(header message.Header, name string) message.Header {
	return slices.DeleteFunc(header, func(f message.Field) bool { return f.Name == name })
}

// Rank sorts the header of m by what deserves room first, for a protocol that has little.
func (c *Carrier) Rank(m *message.Message, header message.Header) {
	_, keyWasSent := m.Attributes.Get("idempotency_key")
	keyYields := c.Native(m) && !keyWasSent
	rank := func(f message.Field) int {
		switch {
		case c.deadLetters && strings.HasPrefix(f.Name, "X-Hikyaku-Dlq-"):
			return 0
		case f.Name == "Idempotency-Key" && keyYields:
			return 4
		case f.Name == "Idempotency-Key" || f.Name == "Content-Type":
			return 1
		case c.Sets(f.Name):
			return 2
		}
		return 3
	}
	slices.SortStableFunc(header, func(a, b message.Field) int { return rank(a) - rank(b) })
}

// Keep removes from the header of m, and counts, the fields that fits turns down. It asks in order.
func (c *Carrier) Keep(m *message.Message, header message.Header, fits func(message.Field) bool) message.Header {
	kept := header[:0]
	for _, f := range header {
		if fits(f) {
			kept = append(kept, f)
		}
	}
	c.LeaveOut(m, len(header)-len(kept))
	return kept
}

// LeaveOutAll counts the headers of m, for a protocol that has none. The relay's own are no loss.
func (c *Carrier) LeaveOutAll(m *message.Message, header message.Header) {
	c.LeaveOut(m, len(without(without(header, "Content-Type"), "Idempotency-Key")))
}

// LeaveOut counts n fields of m that the protocol cannot carry. It does not count them again on a retry.
func (c *Carrier) LeaveOut(m *message.Message, n int) {
	if n == 0 {
		return
	}
	if attempt, ok := m.Attributes.Get("delivery.attempt"); !ok || attempt.Float() <= 1 {
		c.leftOut.Add(float64(n))
	}
}
