package relay

import (
	"context"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// deadLetterVersion is the format of the attribute dlq.
const deadLetterVersion = 1

// deadLetters keeps the messages of legs that failed.
type deadLetters struct {
	host   *host.Host
	queue  *delivery.Destination
	stored *logs.Summary
}

func newDeadLetters(h *host.Host, queue *delivery.Destination) *deadLetters {
	return &deadLetters{host: h, queue: queue, stored: h.Warnings("message dead-lettered", 10*time.Second)}
}

// keep stores a dead letter for each leg, and notes in it if that failed.
func (q *deadLetters) keep(ctx context.Context, legs ...*leg) {
	var p delivery.Parcel
	for _, l := range legs {
		p.Items = append(p.Items, &delivery.Item{Message: q.letter(l)})
	}
	q.queue.Deliver(ctx, &p)
	for i, l := range legs {
		outcome, to := "failed", ""
		if l.to != nil {
			to = l.to.Name
		}
		if l.keepError = p.Items[i].Hop.Err; l.keepError == nil {
			outcome = "stored"
			q.stored.Log("id", p.Items[i].Message.ID(), "route", l.route.name, "reason", l.reason(), "error", delivery.Explain(l.cause()))
		}
		q.host.Metrics.Counter(metric.DeadLetters, to, outcome).Add(1)
	}
}

// letter returns l's message with the attribute dlq. Secrets are masked in all
// but the body, which is the sender's and stays whole.
func (q *deadLetters) letter(l *leg) *message.Message {
	m, masker := l.received, q.host.Masker
	if m == nil {
		m = l.Message
	}
	m = m.Copy()
	m.SetAttribute("dlq", q.record(l))
	m.Attributes = masker.MaskValue(m.Attributes.Value()).Members()
	m.Subject, m.Header = masker.Mask(m.Subject), slices.Clone(m.Header)
	for i, f := range m.Header {
		m.Header[i].Value = masker.Mask(f.Value)
	}
	return m
}

func (q *deadLetters) record(l *leg) value.Value {
	var r object
	r.set("version", value.Int(deadLetterVersion))
	r.text("at", time.Now().UTC().Format(time.RFC3339Nano))
	r.text("relay", q.host.RelayName)
	r.text("route", l.route.name)
	r.text("reason", l.reason())
	r.text("error", delivery.Explain(l.cause()))
	r.set("attempts", value.Int(int64(l.Attempts())))
	if l.to == nil {
		return value.Object(r)
	}
	r.text("destination", l.to.Name)
	if l.received != nil {
		r.set("as_received", value.Bool(true))
	}
	var hops []value.Value
	for _, hop := range append(slices.Clip(l.Earlier), l.Hop) {
		var h object
		h.text("destination", hop.Destination)
		h.text("endpoint", hop.Endpoint)
		h.text("outcome", hop.Outcome.String())
		h.text("error", delivery.Explain(hop.Err))
		h.set("attempts", value.Int(int64(hop.Attempts)))
		h.set("duration_ns", value.Int(int64(hop.Duration)))
		hops = append(hops, value.Object(h))
	}
	r.set("hops", value.Array(hops))
	return value.Object(r)
}

type object []value.Member

func (o *object) set(key string, v value.Value) { *o = append(*o, value.Member{Key: key, Value: v}) }

// text sets a string, unless it is empty.
func (o *object) text(key, s string) {
	if s != "" {
		o.set(key, value.String(s))
	}
}
