package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/breaker"
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Endpoint is a driver behind its circuit breaker.
type Endpoint struct {
	Name   string
	Driver driver.Destination

	batcher  driver.BatchSender // the driver, if it is one
	stream   driver.Stream      // likewise
	breaker  *breaker.Breaker
	timeouts timeouts

	succeeded metric.Counter
	failed    [driver.Permanent + 1]metric.Counter
	duration  metric.Histogram
}

func newEndpoint(h *host.Host, name string, s settings.CircuitBreaker, drv driver.Destination) *Endpoint {
	e := &Endpoint{
		Name:      name,
		Driver:    drv,
		timeouts:  timeouts{parent: h.Work},
		succeeded: h.Metrics.Counter(metric.Attempts, h.Name, name, "ok"),
		duration:  h.Metrics.Histogram(metric.Duration, h.Name, name),
	}
	e.batcher, _ = drv.(driver.BatchSender)
	e.stream, _ = drv.(driver.Stream)
	for class := range e.failed {
		e.failed[class] = h.Metrics.Counter(metric.Attempts, h.Name, name, driver.Class(class).String())
	}
	e.breaker = breaker.New(s, func(state breaker.State) {
		h.Metrics.Gauge(metric.BreakerState, name).Set(float64(state))
		h.Log.Warn("circuit breaker changed", "endpoint", name, "state", state.String())
	})
	return e
}

// Breaker returns the state of e's circuit breaker.
func (e *Endpoint) Breaker() breaker.State { return e.breaker.State() }

// Up reports whether e is worth sending to.
func (e *Endpoint) Up() bool { return e.Breaker() != breaker.Open }

// send makes one attempt for items, and leaves each one's error in its hop.
func (e *Endpoint) send(ctx context.Context, p *Parcel, items []*Item, timeout time.Duration, durable bool) breaker.Verdict {
	start, limited := time.Now(), ctx
	switch {
	case e.stream != nil:
	case ctx == e.timeouts.parent:
		t := e.timeouts.start(timeout)
		defer e.timeouts.stop(t)
		limited = t.ctx
	default:
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, start.Add(timeout))
		defer cancel()
	}
	e.call(limited, p, items, durable)
	took := time.Since(start)
	if e.stream == nil && took >= timeout { // even a success, whose receiver may have given up on us
		setErrors(items, driver.Fail(driver.Timeout, fmt.Errorf("no answer within %v", timeout)))
	}
	if ctx.Err() != nil && items[0].Hop.Err != nil && !errors.Is(context.Cause(ctx), errDeadline) {
		return breaker.Abandoned
	}
	e.duration.Observe(took.Seconds())
	return e.count(items)
}

func (e *Endpoint) call(ctx context.Context, p *Parcel, items []*Item, durable bool) {
	defer func() {
		if v := recover(); v != nil {
			setErrors(items, driver.Fail(driver.Permanent, fmt.Errorf("panic: %v", v)))
		}
	}()
	if len(items) == 1 {
		items[0].Reply, items[0].Hop.Err = e.Driver.Send(ctx, items[0].sent)
	} else {
		p.msgs, p.errs = p.msgs[:0], slices.Grow(p.errs[:0], len(items))[:len(items)]
		clear(p.errs)
		for _, it := range items {
			p.msgs = append(p.msgs, it.sent)
		}
		e.batcher.SendBatch(ctx, p.msgs, p.errs)
		for i, it := range items {
			it.Hop.Err = p.errs[i]
		}
	}
	if durable && e.stream != nil {
		if err := e.stream.Sync(); err != nil {
			setErrors(items, err)
		}
	}
}

func setErrors(items []*Item, err error) {
	for _, it := range items {
		it.Hop.Err = err
	}
}

// count records an attempt. A permanent error shows that the endpoint is
// alive, so it passes for the breaker.
func (e *Endpoint) count(items []*Item) breaker.Verdict {
	succeeded, verdict := 0, breaker.Passed
	for _, it := range items {
		if it.Hop.Err == nil {
			succeeded++
			continue
		}
		class := driver.Classify(it.Hop.Err).Class
		if e.failed[class].Add(1); class != driver.Permanent {
			verdict = breaker.Failed
		}
	}
	e.succeeded.Add(float64(succeeded))
	return verdict
}
