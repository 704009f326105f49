package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/steps"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errNoRoute = errors.New("no router picked a destination")

// A route turns a message into legs. It is safe for concurrent use.
type route struct {
	name        string
	graph       *graph
	filter      message.Condition
	steps       *steps.List
	routers     []link
	waits       bool // a step or a router does I/O
	addsSecrets bool

	invalid, diverted metric.Counter
}

// A link is a router with its metrics.
type link struct {
	router.Router
	decided, skipped, fellBack metric.Counter
}

func newRoute(h *host.Host, c Route, g *graph) *route {
	r := &route{
		name: h.Name, graph: g, filter: c.Filter, addsSecrets: c.AddsSecrets,
		steps:    steps.New(h, "route", c.Transforms, c.Settings.OnFilterError),
		invalid:  metric.Lazy(h.Metrics, metric.SchemaInvalid, h.Name),
		diverted: metric.Lazy(h.Metrics, metric.RouteDecisions, h.Name, "validate"),
	}
	r.waits = r.steps.Waits() || slices.ContainsFunc(c.Routers, func(r router.Router) bool { return r.Waits })
	for i, rt := range c.Routers {
		l := link{Router: rt, decided: h.Metrics.Counter(metric.RouteDecisions, h.Name, rt.Type)}
		if rt.When != nil {
			l.skipped = h.Metrics.Counter(metric.RouterSkipped, h.Name, rt.Type)
		}
		if i > 0 {
			l.fellBack = h.Metrics.Counter(metric.RouterFallback, h.Name, rt.Type)
		}
		r.routers = append(r.routers, l)
	}
	return r
}

// plan appends the legs that the route owes for m, which it leaves unchanged.
func (r *route) plan(ctx context.Context, legs []leg, m *message.Message) []leg {
	routed, to, err := r.decide(ctx, m)
	if err != nil {
		legs = append(legs, leg{route: r, received: m, fault: err})
	}
	for _, name := range to {
		legs = append(legs, leg{})
		l := &legs[len(legs)-1]
		l.route, l.to, l.Message = r, r.graph.byName[name], routed
		if r.addsSecrets {
			l.received = m
		}
	}
	return legs
}

// decide returns the message as the route leaves it and where it goes, which
// is nowhere if it was filtered out.
func (r *route) decide(ctx context.Context, m *message.Message) (routed *message.Message, to []string, err error) {
	defer steps.Recover(&err)
	var filterErr error
	if r.filter != nil {
		var keep bool
		if keep, filterErr = r.filter(m); !keep && filterErr == nil {
			return nil, nil, nil
		}
	}
	if routed = m; filterErr != nil || !r.steps.Empty() || r.waits {
		routed = m.Copy()
	}
	if filterErr != nil {
		err = r.steps.FilterFailed(routed, filterErr)
	}
	if err == nil {
		err = r.steps.Apply(ctx, routed)
	}
	if err != nil {
		to, err = r.divert(routed, err)
		return routed, to, err
	}
	to, err = r.pick(ctx, routed)
	return routed, to, err
}

// divert handles a message that did not get through the transforms.
func (r *route) divert(m *message.Message, err error) ([]string, error) {
	if errors.Is(err, transform.ErrDrop) {
		return nil, nil
	}
	invalid, ok := errors.AsType[*transform.InvalidError](err)
	if !ok {
		return nil, err
	}
	if r.invalid.Add(1); len(invalid.To) == 0 {
		return nil, err
	}
	r.diverted.Add(1)
	m.SetAttribute("schema.error", value.String(invalid.Error()))
	return invalid.To, nil
}

func (r *route) pick(ctx context.Context, m *message.Message) ([]string, error) {
	failure := errNoRoute
	for i := range r.routers {
		l := &r.routers[i]
		if l.When != nil {
			if holds, err := l.When(m); !holds || err != nil {
				l.skipped.Add(1)
				continue
			}
		}
		decision, err := l.Decide(ctx, m)
		if err != nil {
			failure = fmt.Errorf("%w; %s router: %w", errNoRoute, l.Type, err)
		} else if len(decision.To) > 0 {
			if l.decided.Add(1); i > 0 {
				l.fellBack.Add(1)
			}
			return decision.To, nil
		}
	}
	return nil, failure
}
