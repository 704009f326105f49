package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/breaker"
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var (
	errBreakerOpen = errors.New("the circuit breaker is open")
	errBudget      = errors.New("the retry budget is spent")
	errCancelled   = errors.New("the delivery was cancelled")
)

// attempt sends items to e until each has succeeded or may not be tried again.
// It reuses the array of items.
func (d *Destination) attempt(ctx context.Context, p *Parcel, e *Endpoint, items []*Item) {
	d.budget.countFirstTry(ctx)
	for n := 1; ; n++ {
		permit, ok := d.admit(ctx, p, e, items, n)
		if !ok {
			return
		}
		for _, it := range items {
			it.Hop.Endpoint = e.Name
			it.Hop.Attempts++
			if d.keyHeader != "" {
				it.sent.SetAttribute("delivery.attempt", value.Int(int64(n)))
			}
		}
		verdict := e.send(ctx, p, items, d.policy.Timeout, d.durable)
		e.breaker.Report(permit, verdict)
		d.observe(verdict)
		p.releaseSlot()

		var wait time.Duration
		items = slices.DeleteFunc(items, func(it *Item) bool {
			again, pause := d.judge(ctx, it, n)
			wait = max(wait, pause)
			return !again
		})
		if len(items) == 0 {
			return
		}
		if backoff.Sleep(ctx, wait) != nil {
			interrupt(ctx, items)
			return
		}
	}
}

// admit takes what try n needs, or ends the hop for items.
func (d *Destination) admit(ctx context.Context, p *Parcel, e *Endpoint, items []*Item, n int) (breaker.Permit, bool) {
	if p.takeSlot(ctx, d.slots); ctx.Err() != nil {
		interrupt(ctx, items)
		return breaker.Permit{}, false
	}
	permit, ok := e.breaker.Allow()
	switch {
	case !ok:
		refuse(items, BreakerOpen, errBreakerOpen)
	case n > 1 && !d.budget.spend(ctx):
		e.breaker.Report(permit, breaker.Abandoned)
		refuse(items, Budget, errBudget)
		ok = false
	}
	return permit, ok
}

// judge sets the outcome that try n left it with, and says whether and when to try again.
func (d *Destination) judge(ctx context.Context, it *Item, n int) (again bool, wait time.Duration) {
	if it.Hop.Err == nil {
		it.Hop.Outcome = OK
		return false, 0
	}
	if ctx.Err() != nil {
		interrupt(ctx, []*Item{it})
		return false, 0
	}
	err, retry := driver.Classify(it.Hop.Err), &d.policy.Retry
	d.failures.Log("id", strings.Clone(it.Message.ID()), "attempt", n, "error", Explain(err))
	if !retryable(retry, err) {
		it.Hop.Outcome = Permanent
		return false, 0
	}
	it.Hop.Outcome = Exhausted
	if err.RetryAfter > 0 && *retry.RespectRetryAfter {
		return n < retry.Attempts, min(err.RetryAfter, retry.MaxBackoff)
	}
	return n < retry.Attempts, backoff.Wait(n, retry.Backoff, retry.MaxBackoff, retry.Jitter)
}

// retryable lets the list with the more exact match decide, retry_on on a tie.
func retryable(r *settings.Retry, err *driver.Error) bool {
	tags := slices.Clip(err.Tags)
	switch err.Class {
	case driver.Timeout:
		tags = append(tags, "timeout")
	case driver.RateLimited:
		tags = append(tags, "429")
	}
	retry, never := score(r.RetryOn, tags), score(r.NeverOn, tags)
	if retry == 0 && never == 0 {
		return err.Class != driver.Permanent
	}
	return retry >= never
}

// score is 0 if nothing in list is among tags, 1 if only a range is, and else 2.
func score(list, tags []string) int {
	best := 0
	for _, tag := range tags {
		if slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, tag) }) {
			if tag != "4xx" && tag != "5xx" {
				return 2
			}
			best = 1
		}
	}
	return best
}

// interrupt ends the hop for items because ctx has ended.
func interrupt(ctx context.Context, items []*Item) {
	if errors.Is(context.Cause(ctx), errDeadline) {
		refuse(items, Deadline, errDeadline)
	} else {
		refuse(items, Cancelled, errCancelled)
	}
}

func refuse(items []*Item, outcome Outcome, why error) {
	for _, it := range items {
		if it.Hop.Outcome = outcome; it.Hop.Err == nil {
			it.Hop.Err = why
		} else if !errors.Is(it.Hop.Err, why) {
			it.Hop.Err = fmt.Errorf("%w; last error: %w", why, it.Hop.Err)
		}
	}
}
