package relay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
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
	relay   *relay
	host    *host.Host
	queue   *delivery.Destination
	stored  *logs.Summary
	printed atomic.Int64 // to stderr, for want of a dead_letter
}

func newDeadLetters(r *relay, h *host.Host, queue *delivery.Destination) *deadLetters {
	return &deadLetters{relay: r, host: h, queue: queue, stored: h.Warnings("message dead-lettered", 10*time.Second)}
}

// keep stores a dead letter for each leg, and notes in it if that failed. Of ctx it takes only the trace.
func (q *deadLetters) keep(ctx context.Context, legs ...*leg) {
	if q.relay.script.hasGivenUp() {
		legs = slices.DeleteFunc(slices.Clone(legs), q.relay.script.leavesUnsent)
	}
	var p delivery.Parcel
	for _, l := range legs {
		it := q.item(l)
		if p.Items = append(p.Items, it); q.host.Tracer != nil {
			_, span := q.host.Tracer.Start(ctx, "dead_letter", "id", it.Message.ID(), "reason", l.reason(), "route", l.route.name, "destination", l.destination())
			defer func() { span.End(it.Hop.Err, "dlq.hop", it.Hop.Destination) }()
		}
	}
	if len(legs) > 0 {
		q.queue.Deliver(q.relay.lastChance, &p)
	}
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
	if !q.relay.hasDeadLetter() {
		q.printed.Add(1)
	}
	q.stored.Log("id", id, "route", l.route.name, "failed_at", l.destination(), "reason", l.reason(), "error", delivery.Loggable(q.host.Log, l.cause()))
	if q.host.Notify != nil {
		why := q.host.Masker.Mask(l.cause().Error())
		q.host.Notify(host.Event{Kind: "dead_letter", Destination: l.destination(), Route: l.route.name, Reason: l.reason(), Error: why, MessageID: id})
	}
}

// item returns l's dead letter. If a step would have redacted something of it,
// a standard stream gets a form without that, and without values in its errors.
func (q *deadLetters) item(l *leg) *delivery.Item {
	m := cmp.Or(l.received, l.Message)
	it := &delivery.Item{Message: q.letter(l, m, q.record(l, m, delivery.Explain))}
	if private := l.redactions(); len(private) > 0 {
		hidden, record := private.applied(m), q.record(l, m, error.Error)
		if hidden.BodyText() != m.BodyText() {
			record.set("redacted", value.Bool(true))
		}
		it.Public = q.letter(l, hidden, record)
	}
	return it
}

// letter returns m with the attribute dlq. Secrets are masked in all but the
// body, which is the sender's and stays whole.
func (q *deadLetters) letter(l *leg, m *message.Message, record object) *message.Message {
	masker := q.host.Masker
	m = m.Copy()
	m.SetAttribute("dlq", value.Object(record))
	m.Attributes = masker.MaskValue(m.Attributes.Value()).Members()
	m.Subject, m.Header = masker.Mask(m.Subject), slices.Clone(m.Header)
	for i, f := range m.Header {
		if masked := masker.Mask(f.Value); masked != f.Value {
			m.Header[i] = message.Field{Name: f.Name, Value: masked, Wire: &message.Wire{Name: f.Spelling(), Caller: f.FromCaller()}}
		}
	}
	m.KeySuffix = q.suffix(l, m)
	return m
}

// suffix keeps a queue that drops repeats from taking one letter of a message for another.
func (q *deadLetters) suffix(l *leg, m *message.Message) string {
	if l.Patience == delivery.Reported { // a replay has failed, and the first letter may be gone
		return keySuffix(l.route.name, l.destination(), time.Now().String())
	}
	routes := q.relay.graph.table.Load().bySource[m.Source]
	if len(routes) == 1 && len(routes[0].mayPick) == 1 {
		return ""
	}
	return keySuffix("dead_letter", l.route.name, l.destination())
}

func (q *deadLetters) record(l *leg, m *message.Message, explain func(error) string) object {
	var r object
	r.set("version", value.Int(deadLetterVersion))
	r.text("at", time.Now().UTC().Format(time.RFC3339Nano))
	r.text("relay", q.host.RelayName)
	r.text("route", l.route.name)
	r.text("reason", l.reason())
	r.text("error", explain(l.cause()))
	r.set("attempts", value.Int(int64(l.Attempts())))
	if l.to == nil {
		return r
	}
	r.text("destination", l.to.Name)
	r.text("key_suffix", m.KeySuffix)
	if l.received != nil {
		r.set("before_secrets", value.Bool(true))
	}
	var hops []value.Value
	for _, hop := range l.Hops() {
		var h object
		h.text("destination", hop.Destination)
		h.text("endpoint", hop.Endpoint)
		h.text("outcome", hop.Outcome.String())
		h.text("error", explain(hop.Err))
		h.set("attempts", value.Int(int64(hop.Attempts)))
		h.set("duration_ns", value.Int(int64(hop.Duration)))
		hops = append(hops, value.Object(h))
	}
	r.set("hops", value.Array(hops))
	return r
}

type object []value.Member

func (o *object) set(key string, v value.Value) { *o = append(*o, value.Member{Key: key, Value: v}) }

// text sets a string, unless it is empty.
func (o *object) text(key, s string) {
	if s != "" {
		o.set(key, value.String(s))
	}
}
