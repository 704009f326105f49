package send

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/breaker"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Endpoint is a driver behind its circuit breaker.
type Endpoint struct {
	*Client
	// Unhealthy and observe belong to the endpoint's group, if it has one. observe hears of each send.
	Unhealthy atomic.Bool
	observe   func(took time.Duration, failed bool)
	// hide, if set, edits the errors of an attempt before a journal, a trace or a log has them.
	hide func([]*Item)
	// logged, if set, returns an item's reply as a journal may keep it.
	logged func(*Item) *driver.Reply

	host     *host.Host
	batches  bool   // its driver is a BatchSender
	sink     string // what it writes to, if it is a Stream
	bodyOnly bool
	// merges and keepsOrder are what its driver says as a [driver.Merger].
	merges, keepsOrder bool
	borrows            bool // its driver is a [driver.Borrower]
	breaker            *breaker.Breaker
	timeouts           *timeouts

	succeeded metric.Counter
	failed    [driver.Permanent + 1]metric.Counter
	duration  metric.Histogram
}

func newEndpoint(h *host.Host, s settings.CircuitBreaker, c *Client) *Endpoint {
	name, drv := c.Name, c.current.Load().driver
	e := &Endpoint{
		Client:    c,
		host:      h,
		timeouts:  &timeouts{parent: h.Work},
		succeeded: h.Metrics.Counter(metric.Attempts, h.Name, name, "ok"),
		duration:  h.Metrics.Histogram(metric.Duration, h.Name, name),
	}
	e.batches = driver.Batches(drv)
	if stream, ok := drv.(driver.Stream); ok {
		e.sink, e.bodyOnly, e.merges = stream.Sink(), stream.BodyOnly(), true
	}
	if merger, ok := drv.(driver.Merger); ok {
		e.merges, e.keepsOrder, e.borrows = true, merger.KeepsOrder(), true
	}
	if _, ok := drv.(driver.Borrower); ok {
		e.borrows = true
	}
	for class := range e.failed {
		e.failed[class] = h.Metrics.Counter(metric.Attempts, h.Name, name, driver.Class(class).String())
	}
	e.breaker = breaker.New(s, func(state breaker.State) {
		h.Metrics.Gauge(metric.BreakerState, name).Set(float64(state))
		h.Log.Warn("circuit breaker changed", "endpoint", name, "state", state.String(),
			"help", "if it stays open, mend the cause of the failed attempts")
		if h.Notify != nil && state != breaker.HalfOpen {
			h.Notify(host.Event{Kind: "circuit_" + state.String(), Destination: h.Name, Endpoint: name, Optional: state == breaker.Closed})
		}
	})
	return e
}

// Breaker returns the state of e's circuit breaker.
func (e *Endpoint) Breaker() breaker.State { return e.breaker.State() }

// Up reports whether e is worth sending to.
func (e *Endpoint) Up() bool { return e.Breaker() != breaker.Open && !e.Unhealthy.Load() }

// send makes one attempt for items, and leaves each one's error in its hop.
func (e *Endpoint) send(ctx context.Context, p *Round, items []*Item, timeout time.Duration) breaker.Verdict {
	start, limited := time.Now(), ctx
	switch {
	case e.sink != "":
	case ctx == e.timeouts.parent:
		t := e.timeouts.start(start, timeout)
		defer e.timeouts.stop(t)
		limited = t
	default:
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, start.Add(timeout))
		defer cancel()
	}
	e.call(limited, p, items)
	took := time.Since(start)
	if errors.Is(items[0].Hop.Err, driver.ErrUnwanted) {
		return breaker.Abandoned
	}
	if e.hide != nil {
		e.hide(items)
	}
	if isShortage(items) {
		return breaker.Abandoned
	}
	if e.sink == "" && took >= timeout {
		timeOut(items, timeout)
	}
	for _, it := range items {
		if it.Log != nil {
			reply := it.Reply
			if e.logged != nil {
				reply = e.logged(it)
			}
			it.Log.Attempted(e.Name, start, took, reply, it.Hop.Err)
		}
	}
	verdict := breaker.Abandoned
	if ctx.Err() == nil || items[0].Hop.Err == nil || errors.Is(context.Cause(ctx), errDeadline) {
		e.duration.Observe(took.Seconds())
		verdict = e.count(items)
	}
	if e.observe != nil {
		e.observe(took, verdict == breaker.Failed)
	}
	return verdict
}

func (e *Endpoint) call(ctx context.Context, p *Round, items []*Item) {
	t := e.acquire()
	defer func() {
		t.RUnlock()
		if v := recover(); v != nil {
			setErrors(items, driver.Fail(driver.Permanent, e.host.Panics.Report(e.host.Log, v)))
		}
	}()
	if len(items) == 1 {
		items[0].Reply, items[0].Hop.Err = t.driver.Send(ctx, items[0].sent)
	} else {
		p.msgs, p.errs = p.msgs[:0], slices.Grow(p.errs[:0], len(items))[:len(items)]
		clear(p.errs)
		for _, it := range items {
			p.msgs = append(p.msgs, it.sent)
		}
		t.driver.(driver.BatchSender).SendBatch(ctx, p.msgs, p.errs)
		for i, it := range items {
			it.Hop.Err = p.errs[i]
		}
	}
}

// timeOut gives one error to the items for which an attempt ended with no answer.
// An answer stands however late it came.
func timeOut(items []*Item, timeout time.Duration) {
	late := driver.Fail(driver.Timeout, fmt.Errorf("no answer within %v", timeout))
	for _, it := range items {
		if it.Hop.Err == nil {
			continue
		}
		err := driver.Classify(it.Hop.Err)
		if hasStatus := slices.Contains(err.Tags, "5xx"); !hasStatus && !err.Local && !err.Answered && (err.Class == driver.Transient || err.Class == driver.Timeout) {
			it.Hop.Err = late
		}
	}
}

func setErrors(items []*Item, err error) {
	for _, it := range items {
		it.Hop.Err = err
	}
}

// count records an attempt, and returns its verdict for the breaker.
func (e *Endpoint) count(items []*Item) breaker.Verdict {
	succeeded, verdict := 0, breaker.Passed
	for _, it := range items {
		if it.Hop.Err == nil {
			succeeded++
			continue
		}
		err := driver.Classify(it.Hop.Err)
		e.failed[err.Class].Add(1)
		if !err.ShowsHealth() {
			verdict = breaker.Failed
		}
	}
	e.succeeded.Add(float64(succeeded))
	return verdict
}
