package relay

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A tail is those who watch messages go by.
type tail struct {
	mu       sync.Mutex
	watchers atomic.Pointer[[]*watcher] // replaced, never changed
}

type watcher struct {
	source string // empty for all
	see    func(host.TailEvent)
}

func (t *tail) add(w *watcher) (remove func()) {
	t.edit(func(all []*watcher) []*watcher { return append(all, w) })
	return func() {
		t.edit(func(all []*watcher) []*watcher {
			return slices.DeleteFunc(all, func(other *watcher) bool { return other == w })
		})
	}
}

func (t *tail) edit(edit func([]*watcher) []*watcher) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchers.Store(new(edit(slices.Clone(t.all()))))
}

func (t *tail) all() []*watcher {
	if all := t.watchers.Load(); all != nil {
		return *all
	}
	return nil
}

func (w *watcher) watches(source string) bool { return w.source == "" || w.source == source }

func (t *tail) watches(source string) bool {
	return slices.ContainsFunc(t.all(), func(w *watcher) bool { return w.watches(source) })
}

func (t *tail) show(source string, e host.TailEvent) {
	for _, w := range t.all() {
		if w.watches(source) {
			w.see(e)
		}
	}
}

// The observers of a message are the tail, a trace, the journal or an operator. Most messages have none, and nil stands for that.
type observers struct {
	source   *source
	report   *report.Message
	envelope []byte // set if it is in the tail
	span     host.Span
	operator func(*report.Message)

	entry        *event.Entry     // in the journal
	received     *message.Message // until the journal has it
	waitedForKey bool             // so it was routed after its admission
}

func (r *relay) isObserved(source string) bool {
	return r.Tracer != nil || r.journal != nil || r.tail.watches(source)
}

// observe gives a message its observers, if it has any.
func (s *source) observe(next *routedMessage, at *entryPoint) {
	r := s.relay
	tailed := at.destination == nil && r.tail.watches(s.name)
	if !tailed && r.Tracer == nil && r.journal == nil && at.report == nil {
		return
	}
	next.message = next.message.Clone() // they outlive its batch
	m, o := next.message, &observers{source: s, operator: at.report}
	next.observers = o
	if r.Tracer != nil {
		next.work, o.span = r.Tracer.Message(next.work, m)
	}
	routes := slices.DeleteFunc(slices.Clone(s.routes()), func(r *route) bool { return at.route != "" && r.name != at.route })
	if at.destination != nil {
		routes = []*route{r.routeNamed(at.route)}
	}
	if tailed {
		o.envelope, _ = message.AppendWire(nil, redactionsFor(routes).applied(m)) // a message that has none is not shown
	}
	if tailed || r.journal != nil || at.report != nil {
		o.report = newReport(m, routes)
	}
	if r.journal != nil {
		r.journal.observe(next, at)
	}
}

// reportOn returns the part of the report that is about r, or nil.
func (o *observers) reportOn(r *route) *report.Route {
	if o == nil || o.report == nil {
		return nil
	}
	rep := o.report.Routes[slices.IndexFunc(o.report.Routes, func(rep *report.Route) bool { return rep.Route == r.name })]
	rep.Filtered = false
	return rep
}

func (o *observers) refused(err error) {
	if o != nil && o.span != nil {
		o.span.End(err)
	}
	if o != nil && o.received != nil {
		o.source.relay.journal.refused(o.source.name, "busy", err)
	}
}

func (o *observers) admitted(deliveries []delivery) {
	if o != nil && o.entry != nil {
		o.source.relay.journal.admitted(o, deliveries)
	}
	if o != nil && o.envelope != nil {
		o.source.relay.tail.show(o.source.name, host.TailEvent{Envelope: o.envelope})
	}
}

// finished is given all the deliveries of the message.
func (o *observers) finished(deliveries []*delivery, outcome driver.Outcome) {
	if o == nil {
		return
	}
	if o.span != nil {
		o.span.End(outcome.Err)
	}
	if o.envelope != nil || o.operator != nil {
		describeOutcome(o.report, deliveries, outcome, o.envelope == nil)
	}
	if o.entry != nil {
		o.source.relay.journal.finished(o)
	}
	if o.envelope != nil {
		o.source.relay.tail.show(o.source.name, host.TailEvent{Envelope: o.envelope, Report: o.report})
	}
	if o.operator != nil {
		o.operator(o.report)
	}
}
