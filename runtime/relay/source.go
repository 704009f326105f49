package relay

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/shortlist"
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
	// replier is the destination in its respond, if any.
	replier *destination
	current atomic.Pointer[[]*route]
	wanting shortlist.List // of its routes
	take    intake.Func    // the stages, and then the routes
	staged  bool
	asks    bool // its driver is a [driver.Asker]
	polls   bool

	received, unrouted, backpressure metric.Counter
	acked                            [driver.Failed + 1]metric.Counter
	nacks                            *logs.Summary
}

func newSource(r *relay, c Source) *source {
	name := c.Settings.Name
	h := r.Part("source", name)
	s := &source{
		name: name, relay: r, host: h, settings: c.Settings, driver: c.Driver,
		received:     h.Metrics.Counter(metric.Received, name),
		unrouted:     h.Metrics.Counter(metric.Unrouted, name),
		backpressure: h.Metrics.Counter(metric.Backpressure, name),
		nacks:        h.Warnings("message failed, and is left to its sender or the disk buffer", 10*time.Second),
	}
	for status := range s.acked {
		s.acked[status] = h.Metrics.Counter(metric.Acked, name, driver.Status(status).String())
	}
	if s.findRoutes(); c.Settings.Respond != nil {
		s.replier = r.graph.byName[c.Settings.Respond.From]
	}
	_, s.polls = c.Driver.(driver.Poller)
	s.wanting = shortlist.New(len(s.routes()), c.Switch)
	s.take = func(ctx context.Context, o intake.Offer) error { return s.run(ctx, o, s.routes(), nil) }
	stages := []intake.Stage{c.Dedupe, nil, c.Ordering}
	if _, s.asks = c.Driver.(driver.Asker); r.config.Disk != nil && !s.asks {
		if stages[2] = r.config.Disk.Stage(c.Settings); c.Dedupe != nil {
			stages[1] = new(courier)
		}
	} else if c.Settings.Ack == "accepted" {
		stages[1] = acceptance{}
	}
	for _, stage := range slices.Backward(stages) {
		if stage != nil {
			s.take, s.staged = stage.Wrap(h, s.take), true
		}
	}
	return s
}

func (s *source) findRoutes() { s.current.Store(new(s.relay.graph.table.Load().bySource[s.name])) }

func (s *source) routes() []*route { return *s.current.Load() }

func (s *source) Settings() *settings.Source { return &s.settings }

func (s *source) MaxBodyBytes(fallback int) int {
	return cmp.Or(int(min(s.settings.MaxBodyBytes, math.MaxInt32/2)), fallback)
}

func (s *source) Offer(m *message.Message, ack driver.Ack) error {
	s.stamp(m)
	if s.staged && m.Borrowed() { // otherwise only its legs outlive this call, and they take copies
		m = m.Clone()
	}
	o := intake.Offer{Message: m, Ack: ack, Patience: delivery.Withdrawn}
	switch {
	case s.asks || s.replier != nil:
		o.Patience = delivery.NoWait
	case ack == nil:
		o.Patience = delivery.OnlyCopy
	}
	if s.asks {
		o.Caller, _ = ack.(driver.Caller)
	}
	return s.take(s.relay.Work, o)
}

func (s *source) Submit(ctx context.Context, m *message.Message, ack driver.Ack) error {
	s.stamp(m)
	o := intake.Offer{Message: m, Ack: ack, Patient: true, Patience: delivery.KeptBySource, Polled: s.polls, Work: driver.LeaseOf(ctx)}
	if ack == nil || s.polls {
		o.Patience = delivery.OnlyCopy
	}
	return s.take(ctx, o)
}

// run takes a message through routes. If there is an operator, it gets the report.
func (s *source) run(ctx context.Context, o intake.Offer, routes []*route, operator func(*report.Message)) error {
	id := o.Message.ID()
	work, audience := s.gather(&o, routes, operator)
	legs := s.plan(work, routes, o.Message, audience)
	if len(legs) == 0 {
		outcome := s.nowhere()
		s.count(o, audience)
		s.settle(id, outcome, o.Ack)
		audience.finished(nil, outcome)
		return nil
	}
	j := &job{source: s, work: work, id: id, ack: o.Ack, caller: o.Caller, key: o.Key, followed: o.Followed, patience: o.Patience, progress: o.Progress, audience: audience}
	if len(routes) < len(s.routes()) { // as in a replay, whose other routes ran long ago
		j.otherRoutes = s.routes()
	}
	identify(legs, j.otherRoutes)
	j.adopt(legs)
	if err := s.admit(ctx, j, o); err != nil {
		audience.refused(err)
		return err
	}
	s.count(o, audience)
	j.start(o.InOrder)
	return nil
}

// count accounts for a message that has been let in. The disk buffer counts its own, once.
func (s *source) count(o intake.Offer, a *audience) {
	if a.admitted(); o.Progress == nil {
		s.received.Add(1)
	}
}

// stamp names the source in m. An envelope that was read back keeps its protocol.
func (s *source) stamp(m *message.Message) {
	if m.Source = s.name; m.Protocol == "" {
		m.Protocol = s.settings.Type
	}
	if s.settings.ID.Func != nil {
		s.setID(m)
	}
}

// plan returns the legs for m. A route that does I/O is deferred.
func (s *source) plan(ctx context.Context, routes []*route, m *message.Message, a *audience) (legs []leg) {
	add := func(r *route, rep *report.Route) {
		if r.queue == nil || r.turnsAway(m) {
			legs = r.plan(ctx, legs, m, rep)
		} else {
			legs = append(legs, leg{route: r, deferred: true, received: m, report: rep})
		}
	}
	if a == nil || a.report == nil {
		for _, i := range s.wanting.For(m) {
			add(routes[i], nil)
		}
		return legs
	}
	for i, r := range routes { // a report tells of each, and an operator's may be on only some
		add(r, a.report.Routes[i])
	}
	return legs
}

// nowhere returns the outcome of a message that has no legs.
func (s *source) nowhere() driver.Outcome {
	if len(s.routes()) == 0 {
		s.unrouted.Add(1)
		return driver.Outcome{Status: driver.Unrouted}
	}
	return driver.Outcome{Status: driver.Filtered}
}

// admit counts j into the buffer. If o is patient, it waits for room until ctx ends.
func (s *source) admit(ctx context.Context, j *job, o intake.Offer) error {
	for counted := o.Progress != nil; ; counted = true {
		freed, stalled := s.relay.buffer.admit(j, o.Patient, o.Admitted)
		switch {
		case freed == nil:
			return nil
		case stalled != nil && o.Progress != nil:
			return &intake.Stalled{Name: stalled.waitsFor(), Eased: s.relay.buffer.eased(stalled.load())}
		case !counted:
			s.backpressure.Add(1)
		}
		if !o.Patient {
			return driver.ErrBusy
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settle counts the outcome of the message with the id, and passes it to ack.
func (s *source) settle(id string, o driver.Outcome, ack driver.Ack) {
	s.acked[o.Status].Add(1)
	o.Err = s.relay.Masker.MaskError(o.Err)
	switch heard := ack != nil && ack.Settle(o); {
	case o.Status != driver.Failed:
	case o.Waiting && heard, s.relay.script.hasGivenUp(): // the log has said so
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
