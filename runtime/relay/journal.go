package relay

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// Each source has up to refusalSample refusals recorded in a minute, for each reason.
	refusalSample = 10
	// A dead letter that its sender or the disk still has gets letterTries of letterTimeout each.
	letterTries   = 3
	letterTimeout = 10 * time.Second
	// answerBytes is how much of an answer goes to the journal, which masks it and then cuts it shorter.
	answerBytes = 4 << 10
)

// A recorder tells the journal what the pipeline does. It is an interface so that
// only a relay with a journal has the code.
type recorder interface {
	open(*relay) error
	// observe gives a message its entry.
	observe(next *routedMessage, at *entryPoint)
	admitted(*observers, []delivery)
	finished(*observers)
	repeated(*message.Message)
	refused(source, reason string, err error)
	// begin precedes the start of deliveries, and resume follows the reading of one from disk.
	begin(f *inflight, deliveries []delivery)
	resume(*delivery)
	// direct precedes the sending of a delivery that passes its queue by.
	direct(*delivery, *observers)
	end(*delivery)
	// keep reports whether it has taken a dead letter, which it will then finish.
	keep(letter *delivery) bool
}

// Journal is [Config.Journal]. With keepsLetters, the journal is the dead-letter queue.
func Journal(j event.Journal, keepsLetters bool) recorder {
	return &journal{Journal: j, keepsLetters: keepsLetters, refusals: map[[2]string]int{}}
}

type journal struct {
	event.Journal
	relay        *relay
	keepsLetters bool

	mu       sync.Mutex
	minute   int64
	refusals map[[2]string]int // in that minute, by source and reason
}

func (j *journal) open(r *relay) error {
	j.relay = r
	return j.Open(r.Part("server", "journal"), j)
}

func (j *journal) observe(next *routedMessage, at *entryPoint) {
	o := next.observers
	if o.entry = at.resent; o.entry == nil {
		o.entry = j.NewEntry(next.message)
		o.received = next.message.Clone()
	} else if at.destination == nil {
		// If one of several deliveries gave up waiting, the next try would repeat the others.
		next.patience = keptBySource
	}
}

func (j *journal) admitted(o *observers, deliveries []delivery) {
	if o.received == nil {
		return
	}
	c := event.Change{Entry: o.entry, Message: o.received, Routes: decisionsOf(o.report), Status: event.Filtered}
	for i := range deliveries {
		if !deliveries[i].isShadow {
			c.Status = event.Accepted
		}
	}
	o.received = nil
	j.Record(c)
}

// finished records the decisions again if some were made after admission.
func (j *journal) finished(o *observers) {
	if o.report == nil || o.source == j.relay.noSource {
		return
	}
	late := o.entry.IsResend || o.source.routesWait || o.waitedForKey
	for _, r := range o.report.Routes {
		r.Fold()
		late = late || r.Parts > 0
	}
	if late {
		j.Record(event.Change{Entry: o.entry, Routes: decisionsOf(o.report)})
	}
}

func decisionsOf(rep *report.Message) []event.Route {
	routes := make([]event.Route, len(rep.Routes))
	for i, r := range rep.Routes {
		routes[i] = event.Route{Route: r.Route, Filtered: r.Filtered, FilterError: r.FilterError, Parts: r.Parts}
		if r.Decision != nil {
			routes[i].Decision = new(*r.Decision)
		}
	}
	return routes
}

func (j *journal) repeated(m *message.Message) {
	j.Record(event.Change{Entry: j.NewEntry(m), Message: m.Clone(), Status: event.Duplicate})
}

func (j *journal) refused(source, reason string, err error) {
	j.mu.Lock()
	if minute := time.Now().Unix() / 60; minute != j.minute {
		j.minute = minute
		clear(j.refusals)
	}
	j.refusals[[2]string{source, reason}]++
	sampled := j.refusals[[2]string{source, reason}] <= refusalSample
	j.mu.Unlock()
	if !sampled {
		return
	}
	if err != nil {
		reason += ": " + err.Error()
	}
	m := message.New(nil)
	m.Source = source
	j.Record(event.Change{Entry: j.NewEntry(m), Status: event.Refused, Error: reason})
}

// A journaled delivery is one that has a place in an entry.
type journaled struct {
	event.Delivery
	journal   *journal
	entry     *event.Entry
	key       string
	attempted atomic.Bool
}

func (j *journal) begin(f *inflight, deliveries []delivery) {
	var entry *event.Entry
	if f.observers != nil {
		entry = f.observers.entry
	}
	for i := range deliveries {
		d := &deliveries[i]
		if d.to == f.source.waiting && entry != nil {
			f.observers.waitedForKey = true
		}
		if t := j.track(d, entry); t != nil && (!d.over || len(deliveries) > 1) {
			j.Record(t.change(event.Accepted))
		}
	}
}

func (j *journal) resume(d *delivery) { j.track(d, nil) }

func (j *journal) direct(d *delivery, o *observers) {
	if o.received == nil { // a new entry is not there to take attempts yet
		j.track(d, o.entry)
	}
}

// track gives d its place in an entry. With no entry, the journal will look for that of d's message.
func (j *journal) track(d *delivery, entry *event.Entry) *journaled {
	if t, ok := d.Log.(*journaled); ok {
		return t
	}
	m := d.storable()
	if d.isShadow || entry == nil && m == nil {
		return nil
	}
	if entry == nil {
		entry = &event.Entry{ID: m.ID(), Source: m.Source, ReceivedAt: m.ReceivedAt, IsPart: d.route.hasParts}
	}
	t := &journaled{journal: j, entry: entry, key: d.perKey()}
	t.Route, t.Destination = d.route.name, d.destinationName()
	part := ""
	switch {
	case !d.route.hasParts:
	case m != nil:
		t.Part, part = m.ID(), m.ID()
	default: // it has been written to a stream already
		part = strconv.Itoa(d.rank)
	}
	t.Slot = slotOf(d.route.id, t.Destination, part, strconv.FormatBool(d.isRouting()))
	d.Log = t
	return t
}

// slotOf is the same in every release.
func slotOf(names ...string) int64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.Join(names, "\x00"))) // a hash takes all
	return int64(hash.Sum64() >> 1)
}

func (t *journaled) change(status event.Status) event.Change {
	return event.Change{Entry: t.entry, Delivery: &t.Delivery, Key: t.key, Status: status}
}

// Attempted makes it a [send.AttemptLog].
func (t *journaled) Attempted(endpoint string, start time.Time, took time.Duration, reply *driver.Reply, err error) {
	a := &event.Attempt{At: start.UTC(), DurationMS: float64(took.Microseconds()) / 1000}
	if endpoint != t.Destination {
		a.Endpoint = endpoint
	}
	c := t.change(event.Accepted)
	if err != nil {
		failure := driver.Classify(err)
		a.Status, a.Error, a.Answer = statusOf(failure), err.Error(), failure.Detail
		c.Error = a.Error
	} else if reply != nil {
		a.Status, a.Answer = reply.Status, string(reply.Body[:min(len(reply.Body), answerBytes)])
	}
	c.Attempt = a
	t.attempted.Store(true)
	t.journal.Record(c)
}

// Packed is part of [send.AttemptLog].
func (*journaled) Packed(items []*send.Item) send.AttemptLog { return packedLog(items) }

// A packedLog tells each member of a batch of the attempts for it.
type packedLog []*send.Item

func (packedLog) Packed(items []*send.Item) send.AttemptLog { return packedLog(items) }

func (members packedLog) Attempted(endpoint string, start time.Time, took time.Duration, reply *driver.Reply, err error) {
	for _, it := range members {
		if it.Log != nil {
			it.Log.Attempted(endpoint, start, took, reply, err)
		}
	}
}

// statusOf returns the code of the answer that err stands for, or 0.
func statusOf(err *driver.Error) (status int) {
	for _, tag := range err.Tags {
		code, _ := strconv.Atoi(tag) // most tags are no status
		status = max(status, code)
	}
	return status
}

func (j *journal) end(d *delivery) {
	t, ok := d.Log.(*journaled)
	if !ok {
		return
	}
	if d.Hop.Attempts > 0 && d.Hop.Outcome != send.Held && !t.attempted.Load() { // it was sent before it began
		reply := d.Reply
		if reply != nil && t.key != "" { // its body may repeat the customer's row
			reply = &driver.Reply{Status: reply.Status}
		}
		t.Attempted(d.Hop.Endpoint, time.Now().Add(-d.Hop.Duration), d.Hop.Duration, reply, d.Hop.Err)
	}
	switch {
	case d.hasLetter: // which keep has recorded
	case d.Hop.Outcome == send.Held, d.interrupted() && t.entry.IsResend:
		j.Record(t.change(event.Held))
	case d.failed() && d.required():
		j.Record(t.failure(d, event.Failed))
	case d.failed():
		j.Record(t.failure(d, event.Dropped))
	case d.isRouting():
		j.Record(t.change(event.Routed))
	case d.Hop.Outcome == send.Filtered:
		j.Record(t.change(event.Filtered))
	default:
		j.Record(t.change(event.Delivered))
	}
}

func (t *journaled) failure(d *delivery, status event.Status) event.Change {
	c := t.change(status)
	if err := d.cause(); err != nil {
		c.Error, c.Detail = err.Error(), driver.Explain(err)
	}
	// A resend that fails before it is sent, as in a transform, would otherwise leave its entry as it was.
	if t.entry.IsResend && d.Attempts() == 0 && !t.attempted.Load() {
		c.Attempt = &event.Attempt{At: time.Now().UTC(), Error: c.Error}
	}
	return c
}

func (j *journal) keep(letter *delivery) bool {
	d := letter.letterOf
	t := j.track(d, nil)
	c := t.failure(d, event.DeadLettered)
	c.Letter = &event.Letter{Message: letter.Message.Clone(), Reason: d.reason(), Cause: causeOf(d.cause())}
	if !j.keepsLetters && !t.entry.IsResend {
		j.Record(c)
		return false
	}
	isOnlyCopy := d.patience == onlyCopy && !d.isBackedByDisk()
	host.Go(func() {
		err := j.store(c, isOnlyCopy)
		if err != nil && isOnlyCopy { // the relay is about to exit, and stderr is all that is left
			j.relay.deadLetters.printed.Add(1)
			letter.to.push(letter)
			return
		}
		letter.to, letter.Hop = nil, send.Hop{Destination: "journal", Err: err}
		if err != nil {
			letter.Hop.Outcome = send.Exhausted
		}
		j.relay.finish(letter)
	})
	return true
}

// store makes a dead letter durable. For an only copy, it tries for as long as the relay works.
func (j *journal) store(c event.Change, isOnlyCopy bool) error {
	limit := j.relay.lastChance
	if isOnlyCopy {
		limit = j.relay.Work
	}
	for n := 1; ; n++ {
		ctx, cancel := context.WithTimeout(limit, letterTimeout)
		err := j.Keep(ctx, c)
		cancel()
		if err == nil || n == letterTries && !isOnlyCopy {
			return err
		}
		if backoff.Sleep(limit, backoff.Wait(n, 100*time.Millisecond, 2*time.Second, "equal")) != nil {
			return err
		}
	}
}

// causeOf says in a few words what kind of failure err is.
func causeOf(err error) string {
	failure, ok := errors.AsType[*driver.Error](err)
	switch {
	case ok && statusOf(failure) != 0:
		return "status " + strconv.Itoa(statusOf(failure))
	case ok && failure.Class == driver.Timeout:
		return "timeout"
	}
	// The end of a chain of errors is its root, without the addresses that differ each time.
	text := err.Error()
	if i := strings.LastIndex(text, ": "); ok && i >= 0 {
		return cmp.Or(text[i+2:], text)
	}
	return text
}
