package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errNotRunning = errors.New("the relay is starting or stopping")

// An operator is the [host.Operator] of a relay.
type operator struct{ *relay }

// enter keeps the relay from closing until inUse is unlocked.
func (o operator) enter() bool {
	return o.started.Load() && o.Stopping.Err() == nil && o.inUse.TryRLock()
}

// find returns a source, and those of its routes that have the name, or all if it is empty.
func (o operator) find(name, only string) (*source, []*route, error) {
	i := slices.IndexFunc(o.sources, func(s *source) bool { return s.name == name })
	if i < 0 {
		return nil, nil, fmt.Errorf("there is no source %q", name)
	}
	routes := slices.DeleteFunc(slices.Clone(o.sources[i].routes()), func(r *route) bool { return only != "" && r.name != only })
	if only != "" && len(routes) == 0 {
		return nil, nil, fmt.Errorf("source %q has no route %q", name, only)
	}
	return o.sources[i], routes, nil
}

func (o operator) DryRun(ctx context.Context, from, only string, m *message.Message) (*report.Message, error) {
	s, routes, err := o.find(from, only)
	if err != nil {
		return nil, err
	}
	s.stamp(m)
	rep := newReport(m, routes)
	status := driver.Unrouted
	for i, r := range routes {
		status = max(status, r.dryRun(decision.DryRun(ctx), m, rep.Routes[i]))
		rep.Routes[i].Fold()
	}
	rep.Status = status.String()
	return rep, nil
}

// dryRun fills in what r would do with m.
func (r *route) dryRun(ctx context.Context, m *message.Message, rep *report.Route) driver.Status {
	c := choice{explain: true}
	r.decide(ctx, m, &c)
	describeChoice(rep, &c)
	if c.err != nil {
		rep.Error = driver.Explain(c.err)
		return driver.DeadLettered
	}
	if c.parts != nil {
		return r.splitter.dryRun(ctx, c, rep)
	}
	status := driver.Filtered
	for _, name := range c.to {
		if head := r.headOf(r.destinations[name]); head != nil {
			status = max(status, head.dryRun(ctx, c.routed, rep.Part()))
			continue
		}
		status = max(status, driver.Delivered)
		rep.Plans = append(rep.Plans, describePlan(r.destinations[name]))
	}
	return status
}

func (o operator) Route(ctx context.Context, from, only string, m *message.Message) (*report.Message, error) {
	s, _, err := o.find(from, only)
	if err != nil {
		return nil, err
	}
	return o.admit(ctx, s, m, entryPoint{route: only})
}

// admit hands m over as a source would, and waits for its report.
func (o operator) admit(ctx context.Context, s *source, m *message.Message, at entryPoint) (*report.Message, error) {
	if !o.enter() {
		return nil, errNotRunning
	}
	defer o.inUse.RUnlock()
	done := make(chan *report.Message, 1)
	at.report = func(rep *report.Message) { done <- rep }
	if err := s.admit(ctx, &driver.Batch{Messages: []*message.Message{m}, Acks: []driver.Ack{attentive{}}}, &at); err != nil {
		return nil, err
	}
	return <-done, nil
}

// attentive is the ack of an operator, who reads the outcome in the report.
type attentive struct{}

func (attentive) Settle(driver.Outcome) bool { return true }

func (o operator) Send(ctx context.Context, destination string, m *message.Message) (*report.Message, error) {
	return o.send(ctx, destination, m, entryPoint{})
}

func (o operator) send(ctx context.Context, name string, m *message.Message, at entryPoint) (*report.Message, error) {
	if at.destination = o.byName[name]; at.destination == nil {
		return nil, fmt.Errorf("there is no destination %q", name)
	}
	work, cancel := context.WithCancel(o.Work)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	rep, err := o.admit(driver.WithLease(ctx, work), o.noSource, m, at)
	if err != nil {
		return nil, err
	}
	if d := rep.Routes[0].Deliveries[0]; !d.Required && d.Error != "" { // which a source would not hear of
		rep.Status, rep.Error = driver.Failed.String(), d.Error
	}
	return rep, nil
}

// sendDirectly returns the one delivery of an operator's message that joins at a
// destination. It has been sent, past whatever waits in the queue.
func (r *relay) sendDirectly(next *routedMessage, at *entryPoint) delivery {
	d := delivery{route: r.routeNamed(at.route), to: at.destination.queue, patience: reported, awaited: true, over: true}
	d.Message = next.message
	d.OnFilterError = d.route.onFilterError
	d.report = next.observers.report.Routes[0]
	d.report.Filtered = false
	var err error
	if at.beforeSecrets {
		d.received = next.message
		err = d.route.resume(next.work, &d)
	}
	if err == nil && d.to.lanes != nil {
		d.over = false
		d.to.lanes.assign(&d)
		err, d.over = d.Hop.Err, true
	}
	if r.journal != nil {
		r.journal.direct(&d, next.observers)
	}
	switch {
	case errors.Is(err, transform.ErrDrop):
		d.Hop = send.Hop{Destination: d.to.name, Outcome: send.Filtered}
	case err != nil:
		at.destination.FailStep(&d.Item, err)
	case d.to.sender.Paused.Load():
		d.Hop = send.Hop{Destination: d.to.name, Outcome: send.Waiting, Err: send.ErrPaused}
		return d
	default:
		d.to.sender.Deliver(next.work, &send.Round{Items: []*send.Item{&d.Item}})
	}
	d.to.judge(&d, false)
	return d
}

func (o operator) Replay(ctx context.Context, letter *message.Message, destination string) (*report.Message, error) {
	return o.replay(ctx, letter, destination, entryPoint{})
}

func (o operator) replay(ctx context.Context, letter *message.Message, destination string, at entryPoint) (*report.Message, error) {
	record, _ := letter.Attributes.Get("dlq")
	field := func(key string) value.Value {
		v, _ := message.Attributes(record.Members()).Get(key)
		return v
	}
	if field("version").Float() > deadLetterVersion {
		return nil, errors.New("it was written by a newer release")
	}
	if field("unparsed").Bool() && letter.JSON(nil).Root().Kind() != value.KindObject {
		return nil, errors.New("it is a record that could not be read; make its body the JSON object that it should have been")
	}
	if field("redacted").Bool() {
		o.Logger.Warn("a dead letter from a standard stream is replayed without the values that were hidden in it", "id", letter.ID(),
			"help", "if the receiver needs them, send the original; a file as dead_letter keeps letters whole")
	}
	m, route := letter.Clone(), field("route").Text()
	m.KeySuffix = field("key_suffix").Text()
	m.RemoveDeadLetterRecord()
	stage := field("stage").Text()
	if destination = cmp.Or(destination, field("destination").Text()); destination != "" {
		at.route, at.beforeSecrets = cmp.Or(stage, route), field("before_secrets").Bool()
		return o.send(ctx, destination, m, at)
	}
	if record.Kind() != value.KindObject {
		return nil, errors.New("it has no attribute dlq to say where it belongs; name a destination")
	}
	s, _, err := o.find(m.Source, route)
	if err != nil {
		return nil, err
	}
	at.route = route
	if stage != "" {
		if at.stage = o.table.Load().byName[stage]; at.stage == nil {
			return nil, fmt.Errorf("it is a part of a message, and route %q no longer splits there; name a destination", route)
		}
	}
	return o.admit(ctx, s, m, at)
}

func (o operator) Watch(source string, see func(host.TailEvent)) (stop func(), err error) {
	if source != "" {
		if _, _, err := o.find(source, ""); err != nil {
			return nil, err
		}
	}
	return o.tail.add(&watcher{source, see}), nil
}

func (o operator) Reload() error {
	if o.reloads == nil || !o.enter() {
		o.Logger.Warn("reload skipped", "error", errNotRunning, "help", "reload again once the relay runs")
		return errNotRunning
	}
	defer o.inUse.RUnlock()
	return o.reloads.reload()
}
