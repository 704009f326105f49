package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/breaker"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var (
	errBreakerOpen = errors.New("the circuit breaker is open")
	errBudget      = errors.New("the retry budget is spent")
	errCancelled   = errors.New("the delivery was cancelled")
)

// Attempt sends items to e until each has succeeded or may not be tried again.
// It reuses the array of items, and leaves p with no slot.
func (d *Destination) Attempt(ctx context.Context, p *Parcel, e *Endpoint, items []*Item) {
	switch {
	case p.pack != nil && (!e.batches || e.sink != ""):
		d.attemptPacked(ctx, p, e, items)
	case e.batches:
		d.attempt(ctx, p, e, items)
	default:
		for i := range items {
			d.attempt(ctx, p, e, items[i:i+1])
		}
	}
	p.releaseSlot()
}

// attemptPacked sends items as one message, and gives its outcome to all that could be part of it.
func (d *Destination) attemptPacked(ctx context.Context, p *Parcel, e *Endpoint, items []*Item) {
	var msgs []*message.Message
	for _, it := range items {
		msgs = append(msgs, it.sent)
	}
	errs := make([]error, len(msgs))
	m, members := p.pack(msgs, errs), items[:0]
	for i, it := range items {
		if errs[i] == nil {
			members = append(members, it)
		} else {
			it.Hop.Endpoint, it.Hop.Outcome, it.Hop.Err = e.Name, Permanent, errs[i]
		}
	}
	if m == nil {
		return
	}
	d.stamp(m)
	packed := &Item{Message: m, sent: m, Hop: Hop{Destination: d.Name}}
	d.attempt(ctx, p, e, []*Item{packed})
	for _, it := range members {
		it.Join(packed, true)
	}
}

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
		verdict := d.send(ctx, p, e, items, n)
		if !p.Probe {
			e.breaker.Report(permit, verdict)
		} else if verdict == breaker.Passed {
			e.breaker.Reset()
		}
		d.observe(verdict)
		p.releaseSlot()

		var wait time.Duration
		items = slices.DeleteFunc(items, func(it *Item) bool {
			again, pause := d.judge(ctx, it, n)
			wait = max(wait, pause)
			return !again || p.Probe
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
	var permit breaker.Permit
	ok := p.Probe
	if !ok {
		permit, ok = e.breaker.Allow()
	}
	if !ok {
		refuse(items, BreakerOpen, errBreakerOpen)
		return permit, false
	}
	if n > 1 && !d.budget.spend(ctx) {
		refuse(items, Budget, errBudget)
	} else if err := d.pace(ctx); err == nil {
		return permit, true
	} else if ctx.Err() != nil {
		interrupt(ctx, items)
	} else {
		refuse(items, Deadline, err)
	}
	if !p.Probe {
		e.breaker.Report(permit, breaker.Abandoned)
	}
	return permit, false
}

func (d *Destination) pace(ctx context.Context) error {
	if d.Pace == nil {
		return nil
	}
	return d.Pace(ctx)
}

// send makes try n.
func (d *Destination) send(ctx context.Context, p *Parcel, e *Endpoint, items []*Item, n int) breaker.Verdict {
	if d.tracer == nil {
		return e.send(ctx, p, items, d.policy.Timeout, d.durable)
	}
	ctx, span := d.tracer.Start(ctx, "attempt", "destination", d.Name, "endpoint", e.Name, "attempt", n)
	verdict := e.send(ctx, p, items, d.policy.Timeout, d.durable)
	status, err := 0, items[0].Hop.Err
	if err != nil {
		for _, tag := range driver.Classify(err).Tags {
			code, _ := strconv.Atoi(tag) // most tags are no status
			status = max(status, code)
		}
	} else if items[0].Reply != nil {
		status = items[0].Reply.Status
	}
	span.End(err, "status", status)
	return verdict
}

// judge sets the outcome that try n left it with, and says whether and when to try again.
func (d *Destination) judge(ctx context.Context, it *Item, n int) (again bool, wait time.Duration) {
	if it.Hop.Err == nil {
		it.Hop.Outcome = OK
		return false, 0
	}
	if errors.Is(it.Hop.Err, driver.ErrUnwanted) {
		it.Hop.Outcome, it.Hop.Err = Filtered, nil
		return false, 0
	}
	if ctx.Err() != nil {
		interrupt(ctx, []*Item{it})
		return false, 0
	}
	err, retry := driver.Classify(it.Hop.Err), &d.policy.Retry
	d.failures.Log("id", strings.Clone(it.Message.ID()), "attempt", n, "error", Explain(err))
	if err.Final || !Retryable(retry, err) {
		it.Hop.Outcome = Permanent
		return false, 0
	}
	it.Hop.Outcome = Exhausted
	if err.RetryAfter > 0 && *retry.RespectRetryAfter {
		return n < retry.Attempts, min(err.RetryAfter, retry.MaxBackoff)
	}
	return n < retry.Attempts, backoff.Wait(n, retry.Backoff, retry.MaxBackoff, retry.Jitter)
}

// Retryable lets the list with the more exact match decide, retry_on on a tie.
func Retryable(r *settings.Retry, failure error) bool {
	err := driver.Classify(failure)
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

// Cancel ends it, wherever it is waiting, because the relay is stopping.
func (d *Destination) Cancel(it *Item) {
	it.Hop = Hop{Destination: d.Name, Outcome: Cancelled, Err: errCancelled}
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
