package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// The deliveries of a few parts are those of their message. A message with more is a bulk. It
// waits in its route's queue, and feeds its parts into the buffer in runs, as there is room.

const (
	maxPartsAtOnce = 256
	runsAtOnce     = 32
	// partBytes is about what a part's delivery takes beside its message.
	partBytes = 1 << 10
)

// partsAtOnce is lowered by tests.
var partsAtOnce = maxPartsAtOnce

var errPart = errors.New("a part of the message has failed")

// unparsed is the fault of a part that is still the text which could not be read.
type unparsed struct{ error }

func (e unparsed) Unwrap() error { return e.error }

// A splitter is the end of a stage. It is an interface so that only a relay that splits has the code.
type splitter interface {
	parts(*message.Message) (transform.Parts, error)
	// plan appends the deliveries of the parts in c, which were made of m.
	plan(ctx context.Context, deliveries []delivery, m *message.Message, c choice, rep *report.Route) []delivery
	// feed sends the parts of a bulk, and gives it its outcome once they are final.
	feed(*delivery)
	dryRun(context.Context, choice, *report.Route) driver.Status
}

// Splits is [Config.Splits].
func Splits(r *relay, from, to *route, split transform.Split) splitter {
	return &stageEnd{r, from, to, split}
}

type stageEnd struct {
	relay    *relay
	from, to *route
	split    transform.Split
}

type bulk struct {
	// Both are set only while the message is in a round.
	whole *message.Message
	parts transform.Parts

	done chan struct{}
	once sync.Once
}

func (b *bulk) end() { b.once.Do(func() { close(b.done) }) }

// isBulk reports whether the round of d has found that it has many parts.
func (d *delivery) isBulk() bool {
	return d.Hop.Outcome == send.OK && len(d.routed) == 1 && d.routed[0].bulk != nil && d.routed[0].to == d.to
}

// awaitBulks keeps the next message behind the parts of this one, where no key does that.
func (a *admission) awaitBulks(ctx context.Context, deliveries []delivery) {
	for i := range deliveries {
		if b := deliveries[i].bulk; b != nil && a.order != segment.Unordered && !a.hasKey && !a.impatient {
			select {
			case <-b.done:
			case <-ctx.Done():
			}
		}
	}
}

func (e *stageEnd) parts(m *message.Message) (transform.Parts, error) { return e.split(m) }

func (e *stageEnd) plan(ctx context.Context, deliveries []delivery, m *message.Message, c choice, rep *report.Route) []delivery {
	type part struct {
		body []byte
		err  error
	}
	few := make([]part, 0, maxPartsAtOnce)
	for body, err := range c.parts {
		if len(few) == partsAtOnce {
			b := &bulk{whole: c.routed, parts: c.parts, done: make(chan struct{})}
			return append(deliveries, delivery{Item: send.Item{Message: m}, route: e.from, to: e.from.queue, report: rep, bulk: b})
		}
		few = append(few, part{body, err})
	}
	for i, p := range few {
		deliveries = e.planPart(ctx, deliveries, c.routed.Part(i, p.body), p.err, rep)
	}
	return deliveries
}

func (e *stageEnd) planPart(ctx context.Context, deliveries []delivery, part *message.Message, fault error, whole *report.Route) []delivery {
	rep := whole.Part()
	if whole != nil {
		whole.Parts++
	}
	if fault != nil {
		part.Header = part.Header.Without("Content-Type")
		part.Sniff(message.SniffAny)
		return append(deliveries, delivery{route: e.to, received: part, fault: unparsed{fault}, report: rep})
	}
	return e.to.start(ctx, deliveries, part, rep)
}

func (e *stageEnd) dryRun(ctx context.Context, c choice, whole *report.Route) driver.Status {
	status := driver.Filtered
	for body, err := range c.parts {
		if rep := whole.Part(); err != nil {
			rep.Error, status = driver.Explain(err), driver.DeadLettered
		} else {
			status = max(status, e.to.dryRun(ctx, c.routed.Part(whole.Parts, body), rep))
		}
		whole.Parts++
	}
	return status
}

// A feeding is the runs of one bulk.
type feeding struct {
	relay   *relay
	parent  *inflight
	open    int
	settled chan *run
	failure driver.Outcome // of the first run that must come again
}

// A run is consecutive parts. They are in the buffer as one message, whose sender is the bulk.
type run struct {
	inflight
	settled chan<- *run
}

func (r *run) Settle(driver.Outcome) bool {
	r.settled <- r
	return true
}

func (e *stageEnd) feed(d *delivery) {
	f := feeding{relay: e.relay, parent: e.relay.parentOf(d), settled: make(chan *run, runsAtOnce)}
	b, index := d.routed[0].bulk, 0
	d.routed = []delivery{}
	var deliveries []delivery
	for body, err := range b.parts {
		deliveries = e.planPart(d.work, deliveries, b.whole.Part(index, body), err, d.report)
		index++
		if len(deliveries) < partsAtOnce {
			continue
		}
		f.start(d, deliveries)
		if f.failure.Status == driver.Failed {
			break
		}
		deliveries = nil
	}
	if f.failure.Status != driver.Failed && len(deliveries) > 0 {
		f.start(d, deliveries)
	}
	for f.open > 0 {
		f.collect(<-f.settled)
	}
	if f.failure.Status == driver.Failed {
		d.routed, d.Hop.Outcome, d.Hop.Err = nil, send.Cancelled, fmt.Errorf("%w: %w", errPart, f.failure.Err)
		if f.failure.Waiting {
			d.Hop.Outcome = send.Waiting
		}
	}
}

// start waits for room, unless none of the bulk's runs is open: the buffer may be full of messages that wait for it.
func (f *feeding) start(d *delivery, deliveries []delivery) {
	r, p := f.relay, f.parent
	next := &run{settled: f.settled}
	next.runOf = p
	next.id, next.admission = p.id, admission{
		source: p.source, work: d.work, ack: next, key: p.key, order: p.order, patience: d.patience,
		onDisk: d.position.IsSet() && p.onDisk, uncounted: true, recovered: true,
	}
	if p.observers != nil {
		next.observers = &observers{source: p.source, entry: p.observers.entry}
	}
	next.assign(deliveries)
	next.size = r.adopt(deliveries)
	for f.open == runsAtOnce || len(f.settled) > 0 {
		f.collect(<-f.settled)
	}
	if next.onDisk {
		r.buffer.awaitWriter(r.Work, false)
	}
	for f.failure.Status != driver.Failed {
		if next.onDisk && r.isStopping.Load() { // its record stays, to be split again
			f.failure = driver.Outcome{Status: driver.Failed, Err: errShutdown}
			return
		}
		freed := r.buffer.tryAdmit(&next.inflight, deliveries, f.open == 0)
		if freed == nil {
			f.open++
			next.begin(deliveries)
			return
		}
		select {
		case <-freed:
		case settled := <-f.settled:
			f.collect(settled)
		}
	}
}

// collect adds the outcome of a run to that of the bulk's message.
func (f *feeding) collect(r *run) {
	f.open--
	r.mu.Lock()
	outcome, deadLetter, ended := r.outcome, r.deadLetter, r.ended
	r.mu.Unlock()
	p := f.parent
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case outcome.Status == driver.Failed && f.failure.Status != driver.Failed:
		f.failure = outcome
	case outcome.Status == driver.DeadLettered && p.deadLetter == nil:
		p.deadLetter = deadLetter
	case outcome.Status == driver.Delivered:
		p.status, p.held = driver.Delivered, p.held || outcome.Accepted
	}
	if p.observers != nil {
		for _, d := range ended {
			d.records = nil // which the run has written
		}
		p.ended = append(p.ended, ended...)
	}
}
