package relay

import (
	"context"
	"slices"
	"strings"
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
	limit  context.Context // for its writes
	stored *logs.Summary
}

func newDeadLetters(limit context.Context, h *host.Host, queue *delivery.Destination) *deadLetters {
	return &deadLetters{host: h, queue: queue, limit: limit, stored: h.Warnings("message dead-lettered", 10*time.Second)}
}

// keep stores a dead letter for each leg, and notes in it if that failed. Of ctx it takes only the trace.
func (q *deadLetters) keep(ctx context.Context, legs ...*leg) {
	var p delivery.Parcel
	for _, l := range legs {
		it := &delivery.Item{Message: q.letter(l)}
		if p.Items = append(p.Items, it); q.host.Tracer != nil {
			_, span := q.host.Tracer.Start(ctx, "dead_letter", "id", it.Message.ID(), "reason", l.reason(), "route", l.route.name, "destination", l.destination())
			defer func() { span.End(it.Hop.Err, "dlq.hop", it.Hop.Destination) }()
		}
	}
	q.queue.Deliver(q.limit, &p)
	for i, l := range legs {
		outcome := "failed"
		if l.keepError = p.Items[i].Hop.Err; l.keepError == nil {
			outcome = "stored"
			q.announce(strings.Clone(p.Items[i].Message.ID()), l)
		}
		q.host.Metrics.Counter(metric.DeadLetters, l.destination(), outcome).Add(1)
	}
}

func (q *deadLetters) announce(id string, l *leg) {
	why := q.host.Masker.Mask(delivery.Explain(l.cause()))
	if q.stored.Log("id", id, "route", l.route.name, "failed_at", l.destination(), "reason", l.reason(), "error", why); q.host.Notify != nil {
		q.host.Notify(host.Event{Kind: "dead_letter", Destination: l.destination(), Route: l.route.name, Reason: l.reason(), Error: why, MessageID: id})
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
		r.set("before_secrets", value.Bool(true))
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
