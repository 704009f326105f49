package relay

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A source is the [driver.Intake] of one source.
type source struct {
	name     string
	relay    *relay
	host     *host.Host
	settings settings.Source
	driver   driver.Source
	routes   []*route
	take     intake.Func // the stages, and then the routes
	staged   bool

	received, unrouted, backpressure metric.Counter
	acked                            [driver.Failed + 1]metric.Counter
	nacks                            *logs.Summary
}

func newSource(r *relay, c Source) *source {
	name := c.Settings.Name
	h := r.Part("source", name)
	s := &source{
		name: name, relay: r, host: h, settings: c.Settings, driver: c.Driver, routes: r.graph.routes[name],
		received:     h.Metrics.Counter(metric.Received, name),
		unrouted:     h.Metrics.Counter(metric.Unrouted, name),
		backpressure: h.Metrics.Counter(metric.Backpressure, name),
		nacks:        h.Warnings("message failed, and its sender was told", 10*time.Second),
	}
	for status := range s.acked {
		s.acked[status] = h.Metrics.Counter(metric.Acked, name, driver.Status(status).String())
	}
	s.take = func(ctx context.Context, o intake.Offer) error { return s.run(ctx, o, s.routes, nil) }
	for _, stage := range slices.Backward(c.Stages) {
		s.take, s.staged = stage.Wrap(h, s.take), true
	}
	return s
}

func (s *source) MaxBodyBytes(fallback int) int {
	return cmp.Or(int(min(s.settings.MaxBodyBytes, math.MaxInt32/2)), fallback)
}

func (s *source) Offer(m *message.Message, ack driver.Ack) error {
	s.stamp(m)
	return s.take(s.relay.Work, intake.Offer{Message: m, Ack: ack})
}

func (s *source) Submit(ctx context.Context, m *message.Message, ack driver.Ack) error {
	s.stamp(m)
	return s.take(ctx, intake.Offer{Message: m, Ack: ack, Patient: true})
}

// run takes a message through routes. If there is a watcher, it gets the report.
func (s *source) run(ctx context.Context, o intake.Offer, routes []*route, watcher func(*report.Message)) error {
	m, id := o.Message, o.Message.ID()
	var rep *report.Message
	if watcher != nil {
		rep = newReport(m, routes)
	}
	legs := s.plan(routes, m, rep, o.InOrder && s.relay.graph.streams)
	if len(legs) == 0 {
		outcome := s.nowhere()
		s.received.Add(1)
		if s.settle(id, outcome, o.Ack); watcher != nil {
			describeOutcome(rep, nil, outcome)
			watcher(rep)
		}
		return nil
	}
	j := newJob(s, id, legs, o.Ack)
	j.report, j.watcher = rep, watcher
	if err := s.admit(ctx, j, o.Patient); err != nil {
		return err
	}
	s.received.Add(1)
	j.start(o.InOrder)
	return nil
}

// stamp names the source in m. An envelope that was read back keeps its protocol.
func (s *source) stamp(m *message.Message) {
	if m.Source = s.name; m.Protocol == "" {
		m.Protocol = s.settings.Type
	}
}

// plan returns the legs for m. A route that does I/O is deferred, unless here is set.
func (s *source) plan(routes []*route, m *message.Message, rep *report.Message, here bool) (legs []leg) {
	for i, r := range routes {
		var entry *report.Route
		if rep != nil {
			entry = rep.Routes[i]
		}
		if r.queue == nil || here || r.turnsAway(m) {
			legs = r.plan(s.relay.Work, legs, m, entry)
		} else {
			legs = append(legs, leg{route: r, deferred: true, received: m, report: entry})
		}
	}
	return legs
}

// nowhere returns the outcome of a message that has no legs.
func (s *source) nowhere() driver.Outcome {
	if len(s.routes) == 0 {
		s.unrouted.Add(1)
		return driver.Outcome{Status: driver.Unrouted}
	}
	return driver.Outcome{Status: driver.Filtered}
}

// admit counts j into the buffer. If patient, it waits for room until ctx ends.
func (s *source) admit(ctx context.Context, j *job, patient bool) error {
	freed := s.relay.buffer.admit(j, patient)
	if freed == nil {
		return nil
	}
	if s.backpressure.Add(1); !patient {
		return driver.ErrBusy
	}
	for ; freed != nil; freed = s.relay.buffer.admit(j, patient) {
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// settle counts the outcome of the message with the id, and passes it to ack.
func (s *source) settle(id string, o driver.Outcome, ack driver.Ack) {
	s.acked[o.Status].Add(1)
	o.Err = s.relay.Masker.MaskError(o.Err)
	switch heard := ack != nil && ack.Settle(o); {
	case o.Status != driver.Failed:
	case heard:
		s.nacks.Log("id", id, "error", o.Err)
	default:
		s.relay.lost.Add(1)
		s.host.Log.Error("message lost: it was neither delivered nor dead-lettered", "id", id, "error", o.Err)
	}
}

func (s *source) Reserve(ctx context.Context, bytes int) (func(), error) {
	release, err := s.relay.buffer.reserve(ctx, int64(bytes))
	if err != nil {
		s.backpressure.Add(1)
	}
	return release, err
}

func (s *source) Reject(reason string, lost bool, err error) {
	s.host.Metrics.Counter(metric.Rejected, s.name, reason).Add(1)
	if lost {
		s.relay.lost.Add(1)
		s.host.Log.Error("input rejected", "reason", reason, "error", err)
	} else {
		s.host.Log.Debug("input rejected", "reason", reason, "error", err)
	}
}
