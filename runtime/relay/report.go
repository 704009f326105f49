package relay

import (
	"cmp"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// newReport returns the report on m, with an empty entry for each of routes.
func newReport(m *message.Message, routes []*route) *report.Message {
	rep := &report.Message{ID: m.ID(), Source: m.Source, Routes: []*report.Route{}}
	for _, r := range routes {
		rep.Routes = append(rep.Routes, &report.Route{Route: r.name})
	}
	return rep
}

// describeChoice fills in what a route made of a message before any delivery.
func describeChoice(rep *report.Route, c *choice) {
	rep.Routers, rep.Filtered = c.trail, c.err == nil && len(c.to) == 0
	if c.err != nil {
		rep.Error = c.err.Error()
	}
	if c.routed == nil {
		return
	}
	filterError, _ := c.routed.Attributes.Get("transform.filter_error")
	if rep.FilterError = filterError.Text(); len(c.to) == 0 {
		return
	}
	d := &report.Decision{Destinations: c.to, Router: "validate"}
	for i, r := range c.trail {
		if d.Router = r.Type; i+1 < len(c.trail) {
			d.RouterHops = append(d.RouterHops, r.Type+": "+r.Why())
		} else if x := r.Detail; x != nil {
			d.Model, d.Confidence, d.Reason, d.LowConfidence, d.Cached = x.Model, x.Confidence, cmp.Or(x.Reason, x.Why), x.LowConfidence, x.Cached
		}
	}
	for _, name := range []string{"ai.decision", "ai.shadow", "schema.error"} {
		if v, ok := c.routed.Attributes.Get(name); ok {
			if d.Attributes == nil {
				d.Attributes = map[string]any{}
			}
			d.Attributes[name] = v.Any()
		}
	}
	rep.Decision = d
}

// describeOutcome completes a report from legs, which have all ended. Only a
// report that is not for the tail may have errors withValues.
func describeOutcome(rep *report.Message, legs []leg, o driver.Outcome, withValues bool) {
	explain := error.Error
	if withValues {
		explain = delivery.Explain
	}
	rep.Status = o.Status.String()
	if o.Waiting {
		rep.Status = delivery.Waiting.String()
	}
	if o.Err != nil {
		rep.Error = o.Err.Error()
	}
	for l := range leaves(legs) {
		if l.to == nil {
			l.report.Error = explain(l.fault)
		}
		if l.isShadow() {
			l.report.Shadowed = append(l.report.Shadowed, l.to.Name)
			continue
		}
		stored := l.needsDeadLetter() && l.keepError == nil && o.Status == driver.DeadLettered
		if l.report.DeadLettered = l.report.DeadLettered || stored; l.to != nil {
			d := describeDelivery(l.to, &l.Item, explain)
			d.DeadLettered = stored
			l.report.Deliveries = append(l.report.Deliveries, d)
		}
	}
}

func describeDelivery(to *destination, it *delivery.Item, explain func(error) string) report.Delivery {
	d := report.Delivery{
		Destination: to.Name, Required: to.Required, Attempts: it.Attempts(),
		Filtered: it.Hop.Outcome == delivery.Filtered,
	}
	for _, hop := range it.Hops() {
		h := report.Hop{Destination: hop.Destination, Endpoint: hop.Endpoint, Attempts: hop.Attempts, Outcome: hop.Outcome.String(), DurationNS: int64(hop.Duration)}
		if hop.Err != nil {
			h.Error = explain(hop.Err)
		}
		d.Hops, d.Error = append(d.Hops, h), h.Error
	}
	if it.Hop.Outcome.Succeeded() {
		d.ServedBy, d.Endpoint = it.Hop.Destination, it.Hop.Endpoint
	}
	return d
}

func describePlan(to *destination) report.Plan {
	p := report.Plan{Destination: to.Name, Required: to.Required, Breakers: map[string]string{}}
	if to.shadow != nil {
		p.Shadow, p.Sample = true, to.shadow.sample
	}
	for _, hop := range to.Chain() {
		p.Chain = append(p.Chain, hop.Name)
		for _, e := range hop.Endpoints {
			p.Breakers[e.Name] = e.Breaker().String()
		}
	}
	return p
}
