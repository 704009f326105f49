package send

import (
	"context"
	"errors"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// NewRoute returns a route that does I/O as a
// destination, whose one attempt is to run, so that a message waits for a step's
// service or a model as it would for a receiver. run returns nil unless that service failed.
func NewRoute(h *host.Host, defaults settings.Policy, concurrency int, run func(context.Context) *driver.Error) *Destination {
	policy := settings.Policy{
		Timeout:        24 * time.Hour, // steps and models have their own
		Retry:          settings.Retry{Attempts: 1},
		CircuitBreaker: settings.CircuitBreaker{Enabled: new(false)},
		RetryBudget:    settings.RetryBudget{Enabled: new(false)},
	}.Inherit(defaults)
	policy.Deadline = 0
	unmetered := *h
	unmetered.Metrics = metric.Off
	d := New(&unmetered, settings.Destination{Name: h.Name, Policy: policy, Concurrency: concurrency}, nil, NewClient(h.Name, routeRunner(run)))
	d.tracer, d.forward, d.keyHeader, d.isRoute, d.chain = nil, nil, "", true, []*Destination{d}
	return d
}

type routeRunner func(context.Context) *driver.Error

func (routeRunner) Open(*driver.Host) error { return nil }
func (routeRunner) Close() error            { return nil }

func (run routeRunner) Send(ctx context.Context, _ *message.Message) (*driver.Reply, error) {
	if err := run(ctx); err != nil {
		return nil, err
	}
	return nil, nil //nolint:nilnil // there is no reply
}

// ServiceFailure returns how the service of a step or a router failed, if that is why err came about.
func ServiceFailure(err error) *driver.Error {
	failed, ok := errors.AsType[driver.ServiceError](err)
	if !ok {
		return nil
	}
	cause := failed.Failure()
	return &driver.Error{Class: cause.Class, Refusal: cause.Refusal, Local: cause.Local, Tags: cause.Tags, RetryAfter: cause.RetryAfter, Err: err}
}
