package relay

import (
	"context"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// lent is the [core.Relay] of a relay.
type lent struct{ *relay }

func (r lent) Destination(name string) *delivery.Destination {
	if d := r.graph.byName[name]; d != nil {
		return d.Destination
	}
	return nil
}

// strayLeg returns a leg for a message that is in no job. Its route may be gone.
func (r *relay) strayLeg(to *destination, it delivery.Item, from delivery.Provenance) leg {
	l := leg{Item: it, route: &route{name: from.Route, graph: r.graph}, to: to}
	l.OnFilterError = r.onFilterError(from.Route)
	if from.BeforeSecrets || to == nil {
		l.received = from.Message
	}
	return l
}

// onFilterError returns the policy of a route, or the default if it is gone.
func (r *relay) onFilterError(route string) string {
	if rt := r.graph.table.Load().byName[route]; rt != nil {
		return rt.onFilterError
	}
	return ""
}

func (r lent) OnFilterError(route string) string { return r.onFilterError(route) }

func (r lent) Bury(name string, it delivery.Item, from delivery.Provenance) error {
	to := r.graph.byName[name]
	if to == nil && name != "" {
		to = &destination{Destination: &delivery.Destination{Name: name}} // it is gone
	}
	it.Message = from.Message
	l := r.strayLeg(to, it, from)
	l.fault = fmt.Errorf("%w: %w", errNoRoute, it.Hop.Err)
	r.graph.deadLetters.keep(r.Work, &l)
	return l.keepError
}

func (r lent) Resume(ctx context.Context, from delivery.Provenance) (*message.Message, error) {
	if !from.BeforeSecrets {
		return from.Message, nil
	}
	rt := r.graph.table.Load().byName[from.Route]
	if rt == nil || rt.secretSteps == nil {
		return nil, fmt.Errorf("it lacks steps with a secret that route %q no longer has", from.Route)
	}
	m := from.Message.Clone()
	return m, rt.secretSteps.Apply(ctx, m)
}

func (r lent) Stalls(m *message.Message, also func(destination string) bool) bool {
	stuck := func(load *delivery.Load) bool {
		r.buffer.mu.Lock()
		defer r.buffer.mu.Unlock()
		return isStuck(load)
	}
	return slices.ContainsFunc(r.graph.table.Load().bySource[m.Source], func(rt *route) bool {
		if rt.queue != nil { // where it would go cannot be known without asking
			return !rt.turnsAway(m) && stuck(rt.queue.Load)
		}
		c := choice{uncounted: true}
		rt.decide(r.Work, m, &c)
		return slices.ContainsFunc(c.to, func(name string) bool {
			to := r.graph.byName[name]
			return to.Required && (also(name) || stuck(to.Load))
		})
	})
}
