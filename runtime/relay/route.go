package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errNoRoute = errors.New("no router picked a destination")

// A route turns a message into deliveries. It is safe for concurrent use.
type route struct {
	stage
	name         string
	index        int
	host         *host.Host
	destinations map[string]*destination
	filter       message.Condition
	// onFilterError also covers the filters of the route's destinations.
	onFilterError string
	steps         *transform.List
	routers       []link
	recorders     []decision.Recorder
	secretSteps   *transform.List // nil if there are none
	mayPick       []*destination
	suffixes      map[*destination]string // for the keys of deliveries that have rivals
	private       redactions
	// waits says that a step or a router does I/O. Its messages then wait in the queue.
	waits bool
	edits bool // a router may change the message
	queue *queue

	invalid, diverted, filterErrors metric.Counter
	timer                           *routeTimer // nil without metrics
}

// A link is a router with its metrics.
type link struct {
	router.Router
	decided, skipped, fellBack metric.Counter
}

// takesAll reports whether l sends every message to the same destinations.
func (l *link) takesAll() bool { return l.To != nil && l.When == nil }

func newRoute(h *host.Host, c Route, destinations map[string]*destination) (*route, error) {
	r := &route{
		stage: stage{id: h.Name}, name: h.Name, host: h, timer: newRouteTimer(h), destinations: destinations, filter: c.Filter, onFilterError: c.Settings.OnFilterError,
		steps:        transform.NewList(h, "route", c.Transforms, c.Settings.OnFilterError),
		filterErrors: h.Metrics.Counter(metric.FilterErrors, "route", h.Name),
		invalid:      metric.Lazy(h.Metrics, metric.SchemaInvalid, h.Name),
		diverted:     metric.Lazy(h.Metrics, metric.RouteDecisions, h.Name, "validate"),
	}
	r.private, r.suffixes = redactionsOf(c.Transforms, c.SecretTransforms), map[*destination]string{}
	picks := c.MayPick
	if picks == nil && len(c.Routers) > 0 {
		picks = c.Routers[0].To
	}
	for _, name := range picks {
		to := destinations[name]
		r.mayPick, r.suffixes[to] = append(r.mayPick, to), keySuffix(r.name, name)
	}
	waits := r.steps.Waits()
	if c.SecretTransforms != nil {
		r.secretSteps = transform.NewList(h, "route", c.SecretTransforms, c.Settings.OnFilterError)
		waits = waits || r.secretSteps.Waits()
	}
	for i, rt := range c.Routers {
		l := link{Router: rt, decided: h.Metrics.Counter(metric.RouteDecisions, h.Name, rt.Type)}
		if rt.When != nil {
			l.skipped = h.Metrics.Counter(metric.RouterSkipped, h.Name, rt.Type)
		}
		if i > 0 {
			l.fellBack = h.Metrics.Counter(metric.RouterFallback, h.Name, rt.Type)
		}
		if rt.Recorder != nil {
			r.recorders = append(r.recorders, rt.Recorder)
		}
		if rt.Open != nil {
			if err := rt.Open(h); err != nil {
				return nil, err
			}
		}
		r.routers, waits = append(r.routers, l), waits || rt.Waits
		r.edits = r.edits || rt.Edits
	}
	for _, recorder := range r.recorders {
		if last := &r.routers[len(r.routers)-1]; last.takesAll() {
			recorder.SetCatchAll(last.To)
		}
	}
	r.waits = waits
	return r, nil
}

// feedsStream reports whether r may send to a destination on which order matters.
func (r *route) feedsStream() bool {
	return slices.ContainsFunc(r.mayPick, func(d *destination) bool { return d.sink != 0 })
}

// A choice is what a route makes of a message.
type choice struct {
	routed *message.Message
	public *message.Message // what routed was before the secret steps, if it came to any
	to     []string         // empty if it was filtered out or failed
	parts  transform.Parts  // in place of to, if it is split
	err    error

	explain bool // keep the trail
	trail   []report.Router
}

// plan appends the deliveries that the route makes of m, which it leaves unchanged.
// It fills in rep, if there is one.
func (r *route) plan(ctx context.Context, deliveries []delivery, m *message.Message, rep *report.Route) []delivery {
	c := choice{explain: rep != nil || r.recorders != nil}
	var start time.Time
	if r.recorders != nil {
		start = time.Now()
	}
	var began time.Time
	weight := r.timer.sample()
	if weight > 0 {
		began = time.Now()
	}
	r.decide(ctx, m, &c)
	if weight > 0 {
		r.timer.add(time.Since(began), weight)
	}
	if rep != nil {
		describeChoice(rep, &c)
	}
	if c.err != nil {
		return append(deliveries, delivery{route: r, received: m, fault: c.err, report: rep})
	}
	if c.parts != nil {
		return r.splitter.plan(ctx, deliveries, m, c, rep)
	}
	first := len(deliveries)
	for _, name := range c.to {
		to := r.destinations[name]
		if head := r.headOf(to); head != nil {
			deliveries = head.start(ctx, deliveries, c.routed, rep.Part())
			continue
		}
		if to.shadow != nil && !to.shadow.takes(c.routed) {
			continue
		}
		if to.shadow != nil && rep != nil {
			rep.Shadowed = append(rep.Shadowed, name)
		}
		deliveries = append(deliveries, delivery{})
		d := &deliveries[len(deliveries)-1]
		d.route, d.to, d.isShadow, d.report = r, to.queue, to.shadow != nil, rep
		d.Message = c.routed.AsReceived()
		d.received = c.public
		d.OnFilterError = r.onFilterError
	}
	if r.recorders != nil && len(deliveries) > first && c.trail != nil {
		r.remember(deliveries[first:], &c, start)
	}
	if r.hasParts {
		identifyAmong(deliveries[first:], r.rivals, true)
	}
	return deliveries
}

// start is plan, unless the route does I/O. Then the one delivery is to its own queue.
func (r *route) start(ctx context.Context, deliveries []delivery, m *message.Message, rep *report.Route) []delivery {
	if r.waits && !r.turnsAway(m) {
		return append(deliveries, delivery{Item: send.Item{Message: m}, route: r, to: r.queue, report: rep})
	}
	return r.plan(ctx, deliveries, m, rep)
}

// resume runs the steps that use a secret, which d's message was stored without.
func (r *route) resume(ctx context.Context, d *delivery) error {
	if r.secretSteps == nil {
		return fmt.Errorf("it lacks steps with a secret that route %q no longer has", r.name)
	}
	d.Message = d.received.Clone()
	return r.secretSteps.Apply(ctx, d.Message)
}

// decisions numbers those that are recorded.
var decisions atomic.Uint32

// remember arranges for deliveries to be recorded in the route's history.
func (r *route) remember(deliveries []delivery, c *choice, start time.Time) {
	first := &deliveries[max(slices.IndexFunc(deliveries, func(d delivery) bool { return !d.isShadow }), 0)]
	steps := make([]decision.Step, len(c.trail))
	for i, tried := range c.trail {
		steps[i] = stepOf(tried)
	}
	for _, recorder := range r.recorders {
		if record := recorder.Begin(c.routed, start, steps); record != nil {
			first.records = append(first.records, record)
		}
	}
	number := decisions.Add(1)
	for i := range deliveries {
		d := &deliveries[i]
		if !d.writesStream() { // so that whoever finds it misrouted can say so
			d.Message = d.Message.Copy()
			d.Message.SetHeader("X-Hikyaku-Message-Id", d.Message.ID())
		}
		d.awaited, d.decision = first.records != nil, number
	}
}

// stepOf returns what history keeps of a router's turn.
func stepOf(tried report.Router) decision.Step {
	s := decision.Step{Router: tried.Type, Why: tried.Why(), To: tried.To, CatchAll: tried.CatchAll, Detail: tried.Detail}
	if s.Router == "rules" && len(s.To) > 0 {
		s.Why = "a rule matched"
		if s.CatchAll {
			s.Why = "no rule matched, and this is its default"
		}
	}
	return s
}

// decide fills in c for m.
func (r *route) decide(ctx context.Context, m *message.Message, c *choice) {
	defer r.host.Recover(&c.err)
	var err error
	if r.filter != nil {
		var keep bool
		if keep, err = r.filter(m); !keep && err == nil {
			return
		}
	}
	c.routed = m
	if err != nil || !r.steps.Empty() || r.secretSteps != nil || r.waits || r.edits || r.splitter != nil {
		c.routed = m.Copy()
	}
	if err != nil {
		err = r.steps.FilterFailed(c.routed, err)
	}
	if err == nil {
		err = r.steps.Apply(ctx, c.routed)
	}
	if err == nil && r.secretSteps != nil {
		c.public = c.routed.Copy()
		err = r.secretSteps.Apply(ctx, c.routed)
	}
	switch {
	case err != nil:
		c.to, c.err = r.divert(c, err)
	case r.splitter != nil:
		c.parts, c.err = r.splitter.parts(c.routed)
	default:
		c.to, c.err = r.pick(ctx, c)
	}
}

// turnsAway reports whether the route's filter is sure to skip m.
func (r *route) turnsAway(m *message.Message) (skipped bool) {
	var err error
	defer r.host.Recover(&err)
	if r.filter == nil {
		return false
	}
	keep, err := r.filter(m)
	return !keep && err == nil
}

// divert handles a message that did not get through the transforms.
func (r *route) divert(c *choice, err error) ([]string, error) {
	if errors.Is(err, transform.ErrDrop) {
		return nil, nil
	}
	invalid, ok := errors.AsType[*transform.InvalidError](err)
	if !ok {
		return nil, err
	}
	r.invalid.Add(1)
	if len(invalid.To) == 0 {
		return nil, err
	}
	r.diverted.Add(1)
	c.routed.SetAttribute("schema.error", value.String(invalid.Error()))
	return invalid.To, nil
}

func (r *route) pick(ctx context.Context, c *choice) ([]string, error) {
	failure := errNoRoute
	var reviewer *link
	var review func(*message.Message, []string) router.Decision
	for i := range r.routers {
		l := &r.routers[i]
		var d router.Decision
		var err error
		asked := true
		if l.When != nil {
			if asked, err = l.When(c.routed); err != nil {
				asked, err = true, fmt.Errorf("%w: %w", router.ErrCondition, err)
			}
		}
		if asked && err == nil {
			d, err = l.Decide(ctx, c.routed)
		}
		if c.explain {
			catchAll := d.CatchAll || l.takesAll()
			c.trail = append(c.trail, report.Router{Type: l.Type, Skipped: !asked, To: d.To, CatchAll: catchAll, Err: err, Detail: d.Detail})
		}
		if asked && review != nil && !errors.Is(err, router.ErrCondition) {
			opinion := d.To
			if d.CatchAll || l.takesAll() || d.Detail != nil && d.Detail.LowConfidence {
				opinion = nil
			}
			if own := review(c.routed, opinion); len(opinion) == 0 && len(own.To) > 0 {
				if c.explain {
					c.trail = append(c.trail, report.Router{Type: reviewer.Type, To: own.To, Detail: own.Detail})
				}
				reviewer.decided.Add(1)
				return own.To, nil
			}
		}
		if asked {
			reviewer, review = l, d.Review
		}
		switch {
		case !asked:
			l.skipped.Add(1)
		case errors.Is(err, router.ErrCondition):
			r.filterErrors.Add(1)
			return nil, fmt.Errorf("%s router: %w", l.Type, err)
		case err != nil:
			failure = fmt.Errorf("%w; %s router: %w", errNoRoute, l.Type, err)
		case len(d.To) > 0:
			l.decided.Add(1)
			if i > 0 {
				l.fellBack.Add(1)
			}
			return d.To, nil
		}
	}
	return nil, failure
}
