package relay

import (
	"cmp"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// newReport returns the report on m, in which each of routes has filtered it out so far.
func newReport(m *message.Message, routes []*route) *report.Message {
	rep := &report.Message{ID: m.ID(), Source: m.Source, Routes: []*report.Route{}}
	for _, r := range routes {
		rep.Routes = append(rep.Routes, &report.Route{Route: r.name, Filtered: true})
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
	rep.FilterError = filterError.Text()
	if len(c.to) == 0 {
		return
	}
	d := &report.Decision{Destinations: c.to, Router: "validate"}
	for i, r := range c.trail {
		d.Router = r.Type
		if i+1 < len(c.trail) {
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

// describeOutcome completes a report from deliveries, which are all over. Only a
// report that is not for the tail may have errors withValues.
func describeOutcome(rep *report.Message, deliveries []*delivery, o driver.Outcome, withValues bool) {
	explain := error.Error
	if withValues {
		explain = driver.Explain
	}
	rep.Status = o.Status.String()
	if o.Waiting {
		rep.Status = send.Waiting.String()
	}
	if o.Err != nil {
		rep.Error = o.Err.Error()
	}
	for _, d := range inRank(deliveries) {
		if d.report == nil { // it was never routed
			continue
		}
		d.report.DeadLettered = d.report.DeadLettered || d.hasLetter
		if to := d.destination(); to != nil {
			described := describeDelivery(to, &d.Item, explain)
			described.DeadLettered = d.hasLetter
			d.report.Deliveries = append(d.report.Deliveries, described)
		} else if d.failed() {
			d.report.Error = explain(d.cause())
		}
	}
	for _, route := range rep.Routes {
		route.Fold()
	}
}

func describeDelivery(to *destination, it *send.Item, explain func(error) string) report.Delivery {
	d := report.Delivery{
		Destination: to.Name, Required: to.Required, Attempts: it.Attempts(),
		Filtered: it.Hop.Outcome == send.Filtered,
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
