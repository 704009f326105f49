package relay

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// deadLetterVersion is the format of the attribute dlq.
const deadLetterVersion = 1

// deadLetterState is what links a delivery and its dead letter.
type deadLetterState struct {
	// letterOf is set on a dead letter, and span if it is traced.
	letterOf *delivery
	span     host.Span
	// One of these is set on a delivery that has failed, once its letter is finished.
	hasLetter   bool
	letterError error
}

// deadLetters keeps the messages of deliveries that have failed.
type deadLetters struct {
	relay   *relay
	host    *host.Host
	queue   *queue
	stored  *host.LogSummary
	printed atomic.Int64 // to stderr, for want of a dead_letter

	mu sync.Mutex
	// storedBytes is the size of the records whose letters are being written. Others wait on disk.
	storedBytes int64
	waiting     fifo
}

// addDeadLetters is given their own clients. A destination of the same name comes before those.
func (r *relay) addDeadLetters(own []*send.Client) {
	s, keepers := r.config.DeadLetter.Settings, []*send.Client{own[0]}
	for _, name := range s.Fallback {
		if d := r.byName[name]; d != nil {
			keepers = append(keepers, d.Endpoints[0].Client)
		} else {
			keepers = append(keepers, own[slices.IndexFunc(own, func(c *send.Client) bool { return c.Name == name })])
		}
	}
	h := r.Part("destination", own[0].Name)
	q := r.newQueue(h.Name, send.NewDeadLetters(h, s.Retry, r.server.Workers, keepers))
	q.mergeByItself()
	// The line of a letter names the destination that failed, and not the one that keeps it.
	unnamed := &host.Host{Relay: h.Relay, Log: h.Logger}
	r.deadLetters = &deadLetters{relay: r, host: h, queue: q, stored: unnamed.Warnings("message dead-lettered",
		"read the dead letter, mend the cause, and replay it", 10*time.Second)}
}

// write starts the dead letter of d, which is finished again when that is.
func (l *deadLetters) write(d *delivery) {
	if !d.position.IsSet() || l.takeRoom(d) {
		l.start(d)
	}
}

// takeRoom reports whether the letter of a stored delivery may be made now. If not, freeRoom will start it.
func (l *deadLetters) takeRoom(d *delivery) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.storedBytes >= maxSendingBytes || l.waiting.length > 0 {
		d.Message, d.received = nil, nil
		l.waiting.push(d)
		return false
	}
	l.storedBytes += d.position.Size()
	return true
}

// freeRoom follows the letter of d.
func (l *deadLetters) freeRoom(d *delivery) {
	var next []*delivery
	l.mu.Lock()
	l.storedBytes -= d.position.Size()
	for l.waiting.length > 0 && l.storedBytes < maxSendingBytes {
		next = append(next, l.waiting.pop())
		l.storedBytes += next[len(next)-1].position.Size()
	}
	l.mu.Unlock()
	for _, d := range next {
		l.start(d)
	}
}

func (l *deadLetters) start(d *delivery) {
	if d.storable() == nil && !d.to.read(d) {
		l.freeRoom(d)
		l.relay.finish(d)
		return
	}
	m := d.storable()
	letter := &delivery{route: d.route, to: l.queue, work: l.relay.lastChance}
	letter.letterOf = d
	letter.Message = l.letter(d, m, l.record(d, m, driver.Explain))
	// A standard stream gets it without what a step would redact, and without values in its errors.
	if private := l.relay.redactionsOf(d); len(private) > 0 {
		hidden, record := private.applied(m), l.record(d, m, error.Error)
		if hidden.BodyText() != m.BodyText() {
			record.set("redacted", value.Bool(true))
		}
		letter.Public = l.letter(d, hidden, record)
	}
	if l.host.Tracer != nil {
		_, letter.span = l.host.Tracer.Start(d.work, "dead_letter", "id", m.ID(), "reason", d.reason(), "route", d.route.name, "destination", d.destinationName())
	}
	l.relay.active.Add(1)
	if j := l.relay.journal; j == nil || !j.keep(letter) {
		l.queue.push(letter)
	}
}

// written notes how a letter has ended, and returns the delivery that it is for.
func (l *deadLetters) written(letter *delivery) *delivery {
	d, outcome := letter.letterOf, "failed"
	if d.position.IsSet() {
		l.freeRoom(d)
	}
	d.letterError, d.hasLetter = letter.Hop.Err, letter.Hop.Err == nil
	if d.hasLetter {
		outcome = "stored"
		l.announce(letter.Message, d)
	}
	l.host.Metrics.Counter(metric.DeadLetters, d.destinationName(), outcome).Add(1)
	if letter.span != nil {
		letter.span.End(letter.Hop.Err, "dlq.hop", letter.Hop.Destination)
	}
	return d
}

func (l *deadLetters) announce(m *message.Message, d *delivery) {
	if !l.relay.hasDeadLetter() {
		l.printed.Add(1)
	}
	place := []any{"route", d.route.name, "destination", d.destinationName(), "failed_at", d.destinationName()}
	switch {
	case d.perKey() != "":
		place = append(place, "key", d.perKey())
	case d.destination() != nil:
	case d.route.name != "":
		place = []any{"route", d.route.name, "failed_at", "route " + d.route.name}
	default:
		place = []any{"failed_at", "source " + m.Source}
	}
	l.stored.Log(slices.Concat([]any{"id", m.ID()}, place, []any{"reason", d.reason(), "error", driver.Loggable(l.host.Log, d.cause())})...)
	if l.host.Notify != nil {
		why := l.host.Masker.Mask(d.cause().Error())
		l.host.Notify(host.Event{Kind: "dead_letter", Destination: d.destinationName(), Route: d.route.name, Reason: d.reason(), Error: why, MessageID: m.ID()})
	}
}

// letter returns m with the attribute dlq. Secrets are masked in all but the
// body, which is the sender's and stays whole.
func (l *deadLetters) letter(d *delivery, m *message.Message, record object) *message.Message {
	m = m.Clone()
	m.SetAttribute("dlq", value.Object(record))
	m.MaskEnvelope(l.host.Masker)
	m.KeySuffix = l.suffix(d, m)
	return m
}

// suffix keeps a queue that drops repeats from taking one letter of a message for another.
func (l *deadLetters) suffix(d *delivery, m *message.Message) string {
	if d.patience == reported { // a replay has failed, and the first letter may be gone
		return keySuffix(d.route.name, d.destinationName(), time.Now().String())
	}
	routes := l.relay.table.Load().bySource[m.Source]
	if len(routes) == 1 && len(routes[0].mayPick) == 1 {
		return ""
	}
	return keySuffix("dead_letter", d.route.name, d.destinationName())
}

func (l *deadLetters) record(d *delivery, m *message.Message, explain func(error) string) object {
	var r object
	r.set("version", value.Int(deadLetterVersion))
	r.text("at", time.Now().UTC().Format(time.RFC3339Nano))
	r.text("relay", l.host.RelayName)
	r.text("route", d.route.name)
	if d.route.id != d.route.name {
		r.text("stage", d.route.id)
	}
	if _, ok := errors.AsType[unparsed](d.fault); ok {
		r.set("unparsed", value.Bool(true))
	}
	r.text("reason", d.reason())
	r.text("error", explain(d.cause()))
	if d.destination() == nil {
		r.set("attempts", value.Int(0))
		return r
	}
	r.set("attempts", value.Int(int64(d.Attempts())))
	r.text("destination", d.destinationName())
	r.text("key_suffix", m.KeySuffix)
	if d.received != nil {
		r.set("before_secrets", value.Bool(true))
	}
	var hops []value.Value
	for _, hop := range d.Hops() {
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
