// Package send takes routed messages to a destination: transforms, attempts,
// fallbacks and the members of a group. One walk along the fallback chain is a
// [Round]. When a round begins, and what follows one that fails, is for the relay to decide.
package send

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
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// errDeadline is the error of a delivery that has run out of time.
var errDeadline = errors.New("the deadline passed")

// ErrPaused is the error of a delivery that meets a pause.
var ErrPaused = errors.New("it is paused")

// A Destination is one or more endpoints, with transforms and a policy. It is
// safe for concurrent use once linked.
type Destination struct {
	Name      string
	Required  bool
	Endpoints []*Endpoint
	// Waits says that its on_outage is wait. HasDeadLetter says that the spec has a dead_letter or a journal.
	Waits, HasDeadLetter bool
	// Paused keeps it from serving as a fallback. Its own queue is the relay's to stop.
	Paused atomic.Bool
	Hooks

	turns       turns
	customer    Customer // set if it is one customer's part of a destination
	customerKey string
	host        *host.Host
	tracer      host.Tracer
	policy      settings.Policy
	steps       *atomic.Pointer[transform.List]
	keyHeader   string // empty if messages go unstamped
	streams     bool   // every endpoint is a stream
	fallback    []string
	// spread, in a group, sends items to its members.
	spread    func(ctx context.Context, p *Round, items []*Item)
	chain     []*Destination // itself, then its fallbacks
	slots     *slots
	budget    *budget
	forward   *forward.Policy // nil if all headers go as they are
	failures  *host.LogSummary
	shortages *host.LogSummary
	outage    outage
	answers   answers
	isRoute   bool // it is the queue of a route
	public    bool // it writes among the logs
}

// New returns a destination that sends through clients. Every key of its policy
// must be set, and so must its concurrency.
func New(h *host.Host, s settings.Destination, transforms []transform.Step, clients ...*Client) *Destination {
	d := &Destination{
		Name:     s.Name,
		Required: s.IsRequired(),
		host:     h,
		tracer:   h.Tracer,
		policy:   s.Policy,
		streams:  true,
		steps:    new(atomic.Pointer[transform.List]),
		fallback: s.Fallback,
		slots:    &slots{free: s.Concurrency},
		budget:   newBudget(h, s.RetryBudget),
		failures: h.Warnings("attempt failed", "if this goes on, mend what the error names", 10*time.Second),
		shortages: h.Warnings("the relay lacks something for an attempt, and will try again",
			"raise the limit on open files, or lower concurrency", 10*time.Second),
		Waits: s.IsRequired() && s.OnOutage == "wait",
	}
	d.outage.begin()
	for _, c := range clients {
		e := newEndpoint(h, s.CircuitBreaker, c)
		d.Endpoints, d.streams = append(d.Endpoints, e), d.streams && e.sink != ""
		if !e.bodyOnly {
			d.keyHeader = message.CanonicalName(s.WithDefaults().IdempotencyHeader)
		}
	}
	d.forward = forward.New(h, s, clients[0].current.Load().driver)
	d.SetTransforms(transforms)
	h.Metrics.GaugeFunc(metric.BudgetRemaining, d.budget.remaining, s.Name)
	return d
}

// SetTransforms replaces the steps, for the hops that begin from now on.
func (d *Destination) SetTransforms(transforms []transform.Step) {
	d.steps.Store(transform.NewList(d.host, "destination", transforms, ""))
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

// Sink names the stream that d writes to, if it is in no group and its steps wait for nothing.
func (d *Destination) Sink() string {
	if d.spread != nil || d.steps.Load().Waits() {
		return ""
	}
	return d.Endpoints[0].sink
}

// Merges reports whether d can be given whatever items are at hand in one round,
// with no receiver or caller the wiser, and whether it then keeps their order.
func (d *Destination) Merges() (merges, inOrder bool) {
	if d.Sink() != "" {
		return true, true
	}
	if d.tracer != nil || d.host.WantReply {
		return false, false
	}
	alone := func(hop *Destination) bool {
		return hop.spread != nil || hop.Limiter != nil || hop.steps.Load().Waits() || !hop.Endpoints[0].merges
	}
	if slices.ContainsFunc(d.chain, alone) {
		return false, false
	}
	return true, len(d.chain) == 1 && d.Endpoints[0].keepsOrder
}

// Deadline returns the time allowed for a delivery, or 0.
func (d *Destination) Deadline() time.Duration { return d.policy.Deadline }

// CanAttempt reports whether a round would now make an attempt at d itself.
func (d *Destination) CanAttempt() bool { return slices.ContainsFunc(d.Endpoints, (*Endpoint).Up) }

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

// Deliver takes p's items along the fallback chain, and records in each how it went.
func (d *Destination) Deliver(ctx context.Context, p *Round) {
	defer p.releaseSlot()
	if d.policy.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, cmp.Or(p.Deadline, time.Now().Add(d.policy.Deadline)), errDeadline)
		defer cancel()
	}
	p.pack = d.Pack
	for _, it := range p.Items {
		if it.Standing != nil {
			d.beginRound(it)
		}
		it.Earlier = nil
	}
	p.began = time.Now()
	p.ended = p.began
	p.failed, p.isUnclear = time.Time{}, false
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
	d.walk(ctx, p)
	if len(p.open) > 0 {
		span.End(p.open[0].Hop.Err)
	} else {
		span.End(nil, "served_by", p.Items[0].Hop.Destination)
	}
}

// walk leaves the items that no hop took in p.open.
func (d *Destination) walk(ctx context.Context, p *Round) {
	p.open = append(p.open[:0], p.Items...)
	for i, hop := range d.chain {
		if i > 0 && hop.Paused.Load() {
			hop.refusePaused(p.open)
		} else {
			hop.try(ctx, p)
		}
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

func (d *Destination) refusePaused(items []*Item) {
	for _, it := range items {
		it.Hop = Hop{Destination: d.Name}
	}
	refuse(items, BreakerOpen, ErrPaused)
}

func (d *Destination) countFallback(next *Destination, reason Outcome) {
	if reason == TransformError {
		reason = Permanent
	}
	d.host.Metrics.Counter(metric.Fallback, d.Name, next.Name, reason.String()).Add(1)
}

// try makes one hop for p's open items.
func (d *Destination) try(ctx context.Context, p *Round) {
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
		switch err := d.prepare(ctx, p, it, transforms); {
		case err == nil:
			p.live = append(p.live, it)
		case errors.Is(err, transform.ErrDrop):
			it.Hop.Outcome = Filtered
		case ctx.Err() != nil && (transforms.Waits() || d.customer != nil): // the step is not to blame
			interrupt(ctx, []*Item{it})
		default:
			d.FailStep(it, err)
		}
	}
	switch {
	case len(p.live) == 0:
	case d.spread != nil:
		d.spread(ctx, p, p.live)
	default:
		d.attemptAt(ctx, p, d.Endpoints[0], p.live)
	}
	took := time.Since(start)
	p.ended = start.Add(took)
	for _, it := range p.open {
		it.Hop.Duration, it.sent = took, nil
	}
	if d.lendsEnvelopes() {
		p.envelopes.Reset()
	}
}

// lendsEnvelopes reports whether the copies that a hop sends may live in the memory of its round.
func (d *Destination) lendsEnvelopes() bool {
	return d.spread == nil && d.Endpoints[0].borrows && d.tracer == nil
}

// FailStep ends the hop of an item for which a step has failed.
func (d *Destination) FailStep(it *Item, err error) {
	it.Hop = Hop{Destination: d.Name, Outcome: TransformError, Err: err}
	if failure := ServiceFailure(err); failure != nil {
		it.Hop.Err, it.Hop.blame = failure, blameFor(&d.policy.Retry, failure)
	}
}

// prepare makes the copy of a message that this hop sends.
func (d *Destination) prepare(ctx context.Context, p *Round, it *Item, transforms *transform.List) error {
	it.sent = it.Message
	if d.public && it.Public != nil {
		it.sent = it.Public
	}
	if d.customer != nil {
		row, err := d.customer.Row(ctx)
		if err != nil {
			return err
		}
		it.sent = it.sent.Copy()
		it.sent.Row = row
	}
	if transforms.Empty() && d.keyHeader == "" {
		return nil
	}
	switch {
	case d.streams:
		it.sent = it.sent.Copy()
	case d.lendsEnvelopes() && transforms.Empty() && !it.sent.Borrowed():
		it.sent = p.envelopes.Envelope(it.sent)
	default: // a client library may still be reading the message when Send returns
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
