package send

import (
	"cmp"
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
	// errCancelled is the error of a delivery that a stop has cut short.
	errCancelled = errors.New("the delivery was cancelled")
)

// attemptAt sends items to e until each has succeeded or may not be tried again.
// It reuses the array of items, and leaves p with no slot.
func (d *Destination) attemptAt(ctx context.Context, p *Round, e *Endpoint, items []*Item) {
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
func (d *Destination) attemptPacked(ctx context.Context, p *Round, e *Endpoint, items []*Item) {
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
	for _, it := range members {
		if it.Log != nil {
			packed.Log = it.Log.Packed(members)
			break
		}
	}
	d.attempt(ctx, p, e, []*Item{packed})
	for _, it := range members {
		it.join(packed, true)
	}
}

func (d *Destination) attempt(ctx context.Context, p *Round, e *Endpoint, items []*Item) {
	d.budget.countFirstTries(ctx, p.weight(items))
	for n, shortages := 1, 0; ; {
		permit, ok := d.admit(ctx, p, e, items, n > 1 && shortages == 0)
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
		var verdict breaker.Verdict
		if d.customer == nil {
			verdict = d.send(ctx, p, e, items, n)
		} else {
			verdict = d.turns.send(ctx, d, p, e, items, n)
		}
		if !p.Probe {
			p.report(e.breaker, permit, verdict, items)
		} else if verdict == breaker.Passed {
			e.breaker.Reset()
		}
		d.answers.observe(verdict)
		p.releaseSlot()

		var wait time.Duration
		if ctx.Err() == nil && isShortage(items) {
			shortages++
			wait = d.excuse(items, shortages)
		} else {
			items, wait = d.judgeAll(ctx, p, items, n)
			n, shortages = n+1, 0
		}
		if len(items) == 0 {
			return
		}
		if backoff.Sleep(ctx, wait) != nil {
			interrupt(ctx, items)
			return
		}
	}
}

// weight returns how many attempts a call with items counts as. A batch that the spec asks for is one.
func (p *Round) weight(items []*Item) int {
	if p.pack != nil {
		return 1
	}
	return len(items)
}

// report tells the breaker of a call, with a verdict for each attempt that it counts as.
func (p *Round) report(b *breaker.Breaker, permit breaker.Permit, verdict breaker.Verdict, items []*Item) {
	if verdict == breaker.Abandoned || p.weight(items) == 1 {
		b.Report(permit, verdict)
		return
	}
	failed := 0
	for _, it := range items {
		if it.Hop.Err != nil && !driver.Classify(it.Hop.Err).ShowsHealth() {
			failed++
		}
	}
	b.ReportMany(permit, len(items), failed)
}

// isShortage reports whether an attempt failed only for something that the relay itself lacked.
func isShortage(items []*Item) bool {
	return !slices.ContainsFunc(items, func(it *Item) bool { return it.Hop.Err == nil || !driver.Classify(it.Hop.Err).Local })
}

// excuse takes back such an attempt, the nth in a row, and returns the wait before the next.
func (d *Destination) excuse(items []*Item, n int) time.Duration {
	d.shortages.Log("error", items[0].Hop.Err.Error())
	for _, it := range items {
		it.Hop.Attempts--
	}
	return backoff.Wait(n, 10*time.Millisecond, time.Second, "equal")
}

// judgeAll returns those of items that try n leaves to be tried again, and when.
func (d *Destination) judgeAll(ctx context.Context, p *Round, items []*Item, n int) (_ []*Item, wait time.Duration) {
	items = slices.DeleteFunc(items, func(it *Item) bool {
		again, pause := d.judge(ctx, it, n)
		wait = max(wait, pause)
		d.noteAttempt(p, it.Hop.blame)
		return !again || p.Probe
	})
	return items, wait
}

// admit takes what an attempt needs, or ends the hop for items.
func (d *Destination) admit(ctx context.Context, p *Round, e *Endpoint, items []*Item, isRetry bool) (breaker.Permit, bool) {
	p.takeSlot(ctx, d.slots)
	if ctx.Err() != nil {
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
	if isRetry && !d.budget.spend(ctx) {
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
	if d.Limiter == nil {
		return nil
	}
	return d.Limiter.Wait(ctx)
}

// send makes try n.
func (d *Destination) send(ctx context.Context, p *Round, e *Endpoint, items []*Item, n int) breaker.Verdict {
	if d.tracer == nil {
		return e.send(ctx, p, items, d.policy.Timeout)
	}
	ctx, span := d.tracer.Start(ctx, "attempt", "destination", d.Name, "endpoint", e.Name, "attempt", n)
	for _, it := range items {
		if !d.streams {
			span.Inject(it.sent)
		}
	}
	verdict := e.send(ctx, p, items, d.policy.Timeout)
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
	it.Hop.blame = blameMessage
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
	facts := []any{"id", strings.Clone(it.Message.ID()), "attempt", n, "error", driver.Loggable(d.host.Log, err)}
	if d.customerKey != "" {
		facts = append(facts, "key", d.customerKey)
	}
	d.failures.Log(facts...)
	it.Hop.blame = blameFor(retry, err)
	if it.Hop.blame == blameUnclear {
		it.Hop.strikes++
	}
	if err.Final || !Retryable(retry, err) {
		it.Hop.Outcome = Permanent
		return false, 0
	}
	it.Hop.Outcome = Exhausted
	if err.RetryAfter > 0 && *retry.RespectRetryAfter && err.NotSooner {
		if !backoff.Affords(err.RetryAfter, retry.Attempts-n, retry.MaxBackoff) {
			return false, 0
		}
		return true, err.RetryAfter
	}
	if err.RetryAfter > 0 && *retry.RespectRetryAfter {
		return n < retry.Attempts, min(err.RetryAfter, retry.MaxBackoff)
	}
	return n < retry.Attempts, backoff.Wait(n, retry.Backoff, retry.MaxBackoff, retry.Jitter)
}

// Retryable lets the list with the more exact match decide, retry_on on a tie.
func Retryable(r *settings.Retry, failure error) bool {
	err := driver.Classify(failure)
	tags := tagsOf(err)
	retry, never := score(r.RetryOn, tags), score(r.NeverOn, tags)
	if retry == 0 && never == 0 {
		return err.Class != driver.Permanent
	}
	return retry >= never
}

// tagsOf returns the tags of err, with those that its class implies.
func tagsOf(err *driver.Error) []string {
	switch err.Class {
	case driver.Timeout:
		return append(slices.Clip(err.Tags), "timeout")
	case driver.RateLimited:
		return append(slices.Clip(err.Tags), "429")
	}
	return err.Tags
}

const (
	rangeMatch = 1
	exactMatch = 2
)

// score is 0 if nothing in list is among tags.
func score(list, tags []string) int {
	best := 0
	for _, tag := range tags {
		if slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, tag) }) {
			if tag != "4xx" && tag != "5xx" {
				return exactMatch
			}
			best = rangeMatch
		}
	}
	return best
}

// Abandon ends it while it waits for a round: as [Cancelled], at its [Deadline], or as [Waiting].
func (d *Destination) Abandon(it *Item, outcome Outcome) {
	it.Hop.Destination = cmp.Or(it.Hop.Destination, d.Name)
	switch outcome {
	case Deadline:
		refuse([]*Item{it}, outcome, errDeadline)
	case Cancelled:
		refuse([]*Item{it}, outcome, errCancelled)
	default:
		it.Hop.Outcome = outcome
	}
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
		if outcome == BreakerOpen || outcome == Budget || outcome == Deadline && it.Hop.Attempts > 0 {
			it.Hop.blame = blameReceiver
		}
		it.Hop.Outcome = outcome
		if it.Hop.Err == nil {
			it.Hop.Err = why
		} else if !errors.Is(it.Hop.Err, why) {
			it.Hop.Err = fmt.Errorf("%w; last error: %w", why, it.Hop.Err)
		}
	}
}
