// Package delivery takes a routed message to a destination: transforms,
// attempts, waits and fallbacks. What a failure means for the message's source
// is for the relay to decide.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/steps"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

var errDeadline = errors.New("the deadline passed")

// A Destination is one or more endpoints, with transforms and a policy. It is
// safe for concurrent use once linked.
type Destination struct {
	Name      string
	Required  bool
	Endpoints []*Endpoint
	// Width is how many items it can have in flight.
	Width int
	// Waits says that its on_outage is wait. HasDeadLetter says that the spec names a dead_letter.
	Waits, HasDeadLetter bool
	*Load
	Hooks

	host      *host.Host
	tracer    host.Tracer
	policy    settings.Policy
	steps     atomic.Pointer[steps.List]
	keyHeader string // empty if messages go unstamped
	streams   bool   // every endpoint is a stream
	fallback  []string
	chain     []*Destination // itself, then its fallbacks
	slots     *slots
	budget    *budget
	forward   *forward.Policy // nil if all headers go as they are
	failures  *logs.Summary
	shortages *logs.Summary
	outage    outage
	waiting   waitQueue
	arrivals  atomic.Uint64
	isRoute   bool // it is the queue of a route
	public    bool // it writes among the logs
}

// New returns a destination that sends through clients. Every key of its policy
// must be set, and so must its concurrency.
func New(h *host.Host, s settings.Destination, transforms []transform.Step, clients ...*Client) *Destination {
	d := &Destination{
		Name:      s.Name,
		Required:  s.IsRequired(),
		Width:     s.Concurrency,
		Load:      new(Load),
		host:      h,
		tracer:    h.Tracer,
		policy:    s.Policy,
		streams:   true,
		fallback:  s.Fallback,
		slots:     &slots{free: s.Concurrency},
		budget:    newBudget(h, s.RetryBudget),
		failures:  h.Warnings("attempt failed", 10*time.Second),
		shortages: h.Warnings("the relay lacks something for an attempt, and will try again", 10*time.Second),
		Waits:     s.IsRequired() && s.OnOutage == "wait",
	}
	d.waiting.to, d.outage.epoch = d, time.Now()
	d.outage.passBegan.Store(neverPassed)
	d.outage.passEnded.Store(neverPassed)
	if d.Waits {
		h.Metrics.GaugeFunc(metric.OldestWaiting, d.waiting.oldest, s.Name)
	}
	for _, c := range clients {
		e := newEndpoint(h, s.CircuitBreaker, c)
		if d.Endpoints, d.streams = append(d.Endpoints, e), d.streams && e.sink != ""; !e.bodyOnly {
			d.keyHeader = message.CanonicalName(cmp.Or(s.IdempotencyHeader, "Idempotency-Key"))
		}
	}
	d.forward = forward.New(h, s, clients[0].current.Load().driver)
	d.SetTransforms(transforms)
	h.Metrics.GaugeFunc(metric.BudgetRemaining, d.budget.remaining, s.Name)
	return d
}

// SetTransforms replaces the steps, for the hops that begin from now on.
func (d *Destination) SetTransforms(transforms []transform.Step) {
	d.steps.Store(steps.New(d.host, "destination", transforms, ""))
}

// Serialise makes a stream take one parcel at a time, which keeps their order. It is for set-up.
func (d *Destination) Serialise() {
	if d.streams {
		d.Width, d.slots = d.Width/d.slots.free, &slots{free: 1}
	}
}

// Link resolves the fallbacks, depth first and each once.
func (d *Destination) Link(byName map[string]*Destination) {
	var visit func(hop *Destination)
	visit = func(hop *Destination) {
		if !slices.Contains(d.chain, hop) {
			d.chain = append(d.chain, hop)
			for _, name := range hop.fallback {
				visit(byName[name])
			}
		}
	}
	visit(d)
}

// Chain returns d and its fallbacks, in the order tried. The caller must not change it.
func (d *Destination) Chain() []*Destination { return d.chain }

// Sink names the stream that d writes to, if it is one that can be written to
// at once: in no group, and with nothing to wait for.
func (d *Destination) Sink() string {
	if d.Spread != nil || d.Pace != nil || d.Gates[Delay] != nil || d.Gates[Hold] != nil || d.Gates[Batch] != nil || d.steps.Load().Waits() {
		return ""
	}
	return d.Endpoints[0].sink
}

// Keyed reports whether a receiver of d or its fallbacks is told the idempotency key.
func (d *Destination) Keyed() bool {
	return slices.ContainsFunc(d.chain, func(hop *Destination) bool { return hop.keyHeader != "" })
}

// IsStream reports whether every endpoint of d is a stream.
func (d *Destination) IsStream() bool { return d.streams }

// Up reports whether any endpoint of d or its fallbacks can take a message.
func (d *Destination) Up() bool {
	return slices.ContainsFunc(d.chain, func(hop *Destination) bool { return slices.ContainsFunc(hop.Endpoints, (*Endpoint).Up) })
}

// Start delivers it on another goroutine, and then calls done there. Until one
// of d's slots is free, the item waits in a queue and costs no goroutine.
func (d *Destination) Start(ctx context.Context, it *Item, done func()) {
	d.StartBelow(ctx, -1, it, done)
}

// StartBelow is Start for an item that has passed a layer.
func (d *Destination) StartBelow(ctx context.Context, passed Layer, it *Item, done func()) {
	it.Work = ctx
	for _, gate := range d.Gates[passed+1:] {
		if gate != nil {
			gate(ctx, it, done)
			return
		}
	}
	if d.Sequence != nil && d.Sequence([]*Item{it}, done) {
		return
	}
	due, arrival := d.due(), d.arrivals.Add(1)
	d.slots.run(func() {
		scratch := [3]*Item{it}
		d.run(ctx, &Parcel{Items: scratch[:1], open: scratch[1:1:2], live: scratch[2:2], slot: d.slots, due: due, arrival: arrival}, done)
	})
}

// StartTogether is Start for a batch, which has passed every layer.
func (d *Destination) StartTogether(ctx context.Context, items []*Item, done func()) {
	if d.Sequence == nil || !d.Sequence(items, done) {
		d.Launch(ctx, items, done)
	}
}

// Launch is StartTogether for items whose turn has come.
func (d *Destination) Launch(ctx context.Context, items []*Item, done func()) {
	p := &Parcel{Items: items, slot: d.slots, due: d.due(), arrival: d.arrivals.Add(1)}
	d.slots.run(func() { d.run(ctx, p, done) })
}

// due returns the deadline of a delivery that begins now, if there is one.
func (d *Destination) due() (t time.Time) {
	if d.policy.Deadline > 0 {
		t = time.Now().Add(d.policy.Deadline)
	}
	return t
}

// Deliver gives p's items one round: it takes them along the fallback chain, past
// no gate, and records in each how it went.
func (d *Destination) Deliver(ctx context.Context, p *Parcel) {
	defer p.releaseSlot()
	if d.policy.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, cmp.Or(p.due, d.due()), errDeadline)
		defer cancel()
	}
	if p.pack == nil && d.NewPacker != nil { // a batch keeps its id from round to round
		p.pack = d.NewPacker()
	}
	for _, it := range p.Items {
		if it.Standing != nil {
			d.beginRound(it)
		}
		it.Earlier = nil
	}
	p.began, p.failed = time.Now(), time.Time{}
	p.ended = p.began
	defer d.endRound(p)
	if d.tracer == nil {
		d.walk(ctx, p)
		return
	}
	name, attrs := "deliver", []any{"destination", d.Name}
	if p.pack != nil {
		name, attrs = "deliver_batch", append(attrs, "batch_size", len(p.Items))
	}
	ctx, span := d.tracer.Start(ctx, name, attrs...)
	if d.walk(ctx, p); len(p.open) > 0 {
		span.End(p.open[0].Hop.Err)
	} else {
		span.End(nil, "served_by", p.Items[0].Hop.Destination)
	}
}

// walk leaves the items that no hop took in p.open.
func (d *Destination) walk(ctx context.Context, p *Parcel) {
	p.open = append(p.open[:0], p.Items...)
	for i, hop := range d.chain {
		hop.try(ctx, p)
		p.open = slices.DeleteFunc(p.open, func(it *Item) bool { return it.Hop.Outcome.Succeeded() })
		if len(p.open) == 0 || i+1 == len(d.chain) || p.open[0].Hop.Outcome == Cancelled || driver.IsFinal(p.open[0].Hop.Err) {
			return
		}
		for _, it := range p.open {
			hop.countFallback(d.chain[i+1], it.Hop.Outcome)
		}
		if ctx.Err() != nil {
			interrupt(ctx, p.open)
			return
		}
		for _, it := range p.open {
			it.Earlier = append(it.Earlier, it.Hop)
		}
	}
}

func (d *Destination) countFallback(next *Destination, reason Outcome) {
	if reason == TransformError {
		reason = Permanent
	}
	d.host.Metrics.Counter(metric.Fallback, d.Name, next.Name, reason.String()).Add(1)
}

// try makes one hop for p's open items.
func (d *Destination) try(ctx context.Context, p *Parcel) {
	if d.tracer != nil {
		var span host.Span
		ctx, span = d.tracer.Start(ctx, "hop", "destination", d.Name)
		hop := &p.open[0].Hop
		defer func() { span.End(hop.Err, "outcome", hop.Outcome.String(), "attempts", hop.Attempts) }()
	}
	start, transforms := p.ended, d.steps.Load()
	p.live = p.live[:0]
	for _, it := range p.open {
		it.Hop = Hop{Destination: d.Name}
		switch err := d.prepare(ctx, it, transforms); {
		case err == nil:
			p.live = append(p.live, it)
		case errors.Is(err, transform.ErrDrop):
			it.Hop.Outcome = Filtered
		case ctx.Err() != nil && transforms.Waits(): // the step is not to blame
			interrupt(ctx, []*Item{it})
		default:
			it.Hop.Outcome, it.Hop.Err = TransformError, err
			if failure := ServiceFailure(err); failure != nil {
				it.Hop.Err, it.Hop.Blame = failure, blameFor(&d.policy.Retry, failure)
			}
		}
	}
	switch {
	case len(p.live) == 0:
	case d.Spread != nil:
		d.Spread(ctx, p, p.live)
	default:
		d.Attempt(ctx, p, d.Endpoints[0], p.live)
	}
	took := time.Since(start)
	p.ended = start.Add(took)
	for _, it := range p.open {
		it.Hop.Duration = took
	}
}

// prepare makes the copy of a message that this hop sends.
func (d *Destination) prepare(ctx context.Context, it *Item, transforms *steps.List) error {
	it.sent = it.Message
	if d.public && it.Public != nil {
		it.sent = it.Public
	}
	if transforms.Empty() && d.keyHeader == "" {
		return nil
	}
	if d.streams {
		it.sent = it.sent.Copy()
	} else { // a client library may still be reading the body when Send returns
		it.sent = it.sent.Clone()
	}
	if err := transforms.ApplyUnder(ctx, it.sent, it.OnFilterError); err != nil {
		return err
	}
	if d.forward != nil {
		d.forward.Apply(it.sent)
	}
	d.stamp(it.sent)
	return nil
}

func (d *Destination) stamp(m *message.Message) {
	if d.keyHeader == "" {
		return
	}
	// A broker's header that says so already keeps its place and its spelling.
	if key := m.IdempotencyKey(); m.Sent == nil || m.Header.Get(d.keyHeader) != key {
		m.SetHeader(d.keyHeader, key)
	}
}
