package relay

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/internal/control"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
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
	see    func(control.Event)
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

func (t *tail) show(source string, e control.Event) {
	for _, w := range t.all() {
		if w.watches(source) {
			w.see(e)
		}
	}
}

// An audience follows one message: the tail, a trace or an operator. Most messages have none.
type audience struct {
	source   *source
	report   *report.Message
	envelope []byte // set if it is in the tail
	span     host.Span
	operator func(*report.Message)
}

// gather returns the audience of an offer, if any, and the context of its work.
func (s *source) gather(o *intake.Offer, routes []*route, operator func(*report.Message)) (context.Context, *audience) {
	r := s.relay
	ctx, tailed := cmp.Or(o.Work, r.Work), r.tail.watches(s.name)
	if !tailed && r.Tracer == nil && operator == nil {
		return ctx, nil
	}
	if o.Message.Borrowed() { // the audience outlives it
		o.Message = o.Message.Clone()
	}
	m, a := o.Message, &audience{source: s, operator: operator}
	if r.Tracer != nil {
		ctx, a.span = r.Tracer.Message(ctx, m)
	}
	if tailed {
		if wire, err := message.AppendWire(nil, redactionsFor(routes).applied(m)); err == nil {
			a.envelope = wire
		}
	}
	if tailed || operator != nil {
		a.report = newReport(m, routes)
	}
	return ctx, a
}

func (a *audience) refused(err error) {
	if a != nil && a.span != nil {
		a.span.End(err)
	}
}

func (a *audience) admitted() {
	if a != nil && a.envelope != nil {
		a.source.relay.tail.show(a.source.name, control.Event{Envelope: a.envelope})
	}
}

// finished is given legs that have all ended.
func (a *audience) finished(legs []leg, o driver.Outcome) {
	if a == nil {
		return
	}
	if a.span != nil {
		a.span.End(o.Err)
	}
	if a.report != nil {
		describeOutcome(a.report, legs, o, a.envelope == nil)
	}
	if a.envelope != nil {
		a.source.relay.tail.show(a.source.name, control.Event{Envelope: a.envelope, Report: a.report})
	}
	if a.operator != nil {
		a.operator(a.report)
	}
}
