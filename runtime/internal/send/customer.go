package send

import (
	"cmp"
	"context"
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/breaker"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Customer is one key of a destination with per.
type Customer interface {
	// Row returns the key's row as it is now, or nil if the destination has no table.
	Row(context.Context) (*value.Value, error)
}

// turns is an interface so that only a relay with per has the code.
type turns interface {
	send(ctx context.Context, d *Destination, p *Round, e *Endpoint, items []*Item, n int) breaker.Verdict
}

// A Shared is a destination's concurrency, for which its customers take turns. Those whose
// last attempt failed get at most half, so that any number of them leave room for the rest.
type Shared struct {
	whole        *Destination
	all, failing slots
}

// Share prepares d, which has one endpoint, to be divided.
func (d *Destination) Share() *Shared {
	return &Shared{whole: d, all: slots{free: d.slots.free}, failing: slots{free: max(d.slots.free/2, 1)}}
}

// Part returns the destination of one customer. It shares the client, the steps and the metrics of the whole.
func (s *Shared) Part(key string, c Customer, concurrency int) *Destination {
	w, e := s.whole, s.whole.Endpoints[0]
	d := &Destination{
		Name: w.Name, Required: w.Required, Waits: w.Waits, HasDeadLetter: w.HasDeadLetter, Hooks: Hooks{Pack: w.Pack},
		turns: s, customer: c, customerKey: key, host: w.host, tracer: w.tracer, policy: w.policy, steps: w.steps, keyHeader: w.keyHeader, forward: w.forward,
		slots: &slots{free: concurrency}, budget: newBudget(w.host, w.policy.RetryBudget), failures: w.failures, shortages: w.shortages,
	}
	if d.budget != nil {
		d.budget.prefix += ":" + key
	}
	d.outage.begin()
	d.chain = slices.Concat([]*Destination{d}, w.chain[1:])
	d.Endpoints = []*Endpoint{{
		Client: e.Client, host: e.host, batches: e.batches, merges: e.merges, keepsOrder: e.keepsOrder, borrows: e.borrows,
		breaker: breaker.New(w.policy.CircuitBreaker, func(breaker.State) {}), timeouts: e.timeouts, hide: hideRows, logged: replyWithoutRow,
		succeeded: e.succeeded, failed: e.failed, duration: e.duration,
	}}
	return d
}

func (s *Shared) send(ctx context.Context, d *Destination, p *Round, e *Endpoint, items []*Item, n int) breaker.Verdict {
	if d.Failing() {
		if !s.failing.take(ctx) {
			setErrors(items, errCancelled)
			return breaker.Abandoned
		}
		defer s.failing.release()
	}
	if !s.all.take(ctx) {
		setErrors(items, errCancelled)
		return breaker.Abandoned
	}
	defer s.all.release()
	row := items[0].sent.Row
	if n > 1 || row == nil {
		var err error
		if row, err = d.customer.Row(ctx); err != nil { // the old row may be one that has been withdrawn
			setErrors(items, cmp.Or(ServiceFailure(err), driver.Fail(driver.Permanent, err)))
			return breaker.Abandoned
		}
	}
	for _, it := range items {
		it.sent.Row = row
	}
	return d.send(ctx, p, e, items, n)
}

// hideRows takes the row out of the errors of an attempt.
func hideRows(items []*Item) {
	for _, it := range items {
		if it.Hop.Err != nil && it.sent.Row != nil {
			it.Hop.Err = withoutRow(it.Hop.Err, *it.sent.Row)
		}
	}
}
