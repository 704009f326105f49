// Package delivery takes a routed message to a destination: transforms,
// attempts, waits and fallbacks. What a failure means for the message's source
// is for the relay to decide.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/steps"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

var errDeadline = errors.New("the deadline passed")

// A Destination is an endpoint with its transforms and policy. It is safe for
// concurrent use once linked.
type Destination struct {
	Name     string
	Required bool
	Endpoint *Endpoint
	*Load

	host      *host.Host
	policy    settings.Policy
	steps     *steps.List
	keyHeader string // empty if messages go unstamped
	durable   bool   // sync a stream after each write
	fallback  []string
	chain     []*Destination // itself, then its fallbacks
	slots     *slots
	budget    *budget
	failures  *logs.Summary
}

// New returns a destination that sends through an open driver. Every key of
// its policy must be set, and so must its concurrency.
func New(h *host.Host, s settings.Destination, transforms []transform.Step, drv driver.Destination) *Destination {
	d := &Destination{
		Name:      s.Name,
		Required:  s.Required == nil || *s.Required,
		Endpoint:  newEndpoint(h, s.Name, s.CircuitBreaker, drv),
		Load:      new(Load),
		host:      h,
		policy:    s.Policy,
		steps:     steps.New(h, "destination", transforms, "keep"),
		keyHeader: message.CanonicalName(cmp.Or(s.IdempotencyHeader, "Idempotency-Key")),
		fallback:  s.Fallback,
		slots:     &slots{free: s.Concurrency},
		budget:    newBudget(h, s.RetryBudget),
		failures:  h.Warnings("attempt failed", 10*time.Second),
	}
	if stream := d.Endpoint.stream; stream != nil && stream.BodyOnly() {
		d.keyHeader = ""
	}
	h.Metrics.GaugeFunc(metric.BudgetRemaining, d.budget.remaining, s.Name)
	return d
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

// Sink names the stream that d writes to, or is empty if d is no stream.
func (d *Destination) Sink() string {
	if d.Endpoint.stream == nil {
		return ""
	}
	return d.Endpoint.stream.Sink()
}

// Up reports whether any endpoint of d or its fallbacks can take a message.
func (d *Destination) Up() bool {
	return slices.ContainsFunc(d.chain, func(hop *Destination) bool { return hop.Endpoint.Up() })
}

// Start delivers it on another goroutine, and then calls done there. Until one
// of d's slots is free, the item waits in a queue and costs no goroutine.
func (d *Destination) Start(ctx context.Context, it *Item, done func()) {
	d.slots.run(func() {
		scratch := [3]*Item{it}
		d.Deliver(ctx, &Parcel{Items: scratch[:1], open: scratch[1:1:2], live: scratch[2:2], slot: d.slots})
		done()
	})
}

// Deliver takes p's items along the fallback chain, and records in each how it went.
func (d *Destination) Deliver(ctx context.Context, p *Parcel) {
	defer p.releaseSlot()
	if d.policy.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, d.policy.Deadline, errDeadline)
		defer cancel()
	}
	p.open = append(p.open[:0], p.Items...)
	for i, hop := range d.chain {
		hop.try(ctx, p)
		p.open = slices.DeleteFunc(p.open, func(it *Item) bool { return it.Hop.Outcome.Succeeded() })
		if len(p.open) == 0 || i+1 == len(d.chain) || p.open[0].Hop.Outcome == Cancelled {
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
	start := time.Now()
	p.live = p.live[:0]
	for _, it := range p.open {
		it.Hop = Hop{Destination: d.Name}
		switch err := d.prepare(ctx, it); {
		case err == nil:
			p.live = append(p.live, it)
		case errors.Is(err, transform.ErrDrop):
			it.Hop.Outcome = Filtered
		default:
			it.Hop.Outcome, it.Hop.Err = TransformError, err
		}
	}
	size := 1
	if d.Endpoint.batcher != nil {
		size = max(len(p.live), 1)
	}
	for items := range slices.Chunk(p.live, size) {
		d.attempt(ctx, p, d.Endpoint, items)
	}
	took := time.Since(start)
	for _, it := range p.open {
		it.Hop.Duration = took
	}
}

// prepare makes the copy of a message that this hop sends.
func (d *Destination) prepare(ctx context.Context, it *Item) error {
	if it.sent = it.Message; d.steps.Empty() && d.keyHeader == "" {
		return nil
	}
	if d.Endpoint.stream != nil {
		it.sent = it.Message.Copy()
	} else { // a client library may still be reading the body when Send returns
		it.sent = it.Message.Clone()
	}
	if err := d.steps.Apply(ctx, it.sent); err != nil {
		return err
	}
	if d.keyHeader != "" {
		it.sent.SetHeader(d.keyHeader, it.sent.IdempotencyKey())
	}
	return nil
}
