// Package report describes what a relay did with one message.
package report

import (
	"cmp"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
)

// A Message is the report on one message.
type Message struct {
	ID     string   `json:"id"`
	Source string   `json:"source"`
	Status string   `json:"status"`
	Error  string   `json:"error,omitempty"`
	Routes []*Route `json:"routes"`
}

// A Route is what one route did with it.
type Route struct {
	Route        string     `json:"route"`
	Filtered     bool       `json:"filtered,omitempty"`
	FilterError  string     `json:"filter_error,omitempty"`
	Decision     *Decision  `json:"decision,omitempty"`
	Error        string     `json:"error,omitempty"`
	DeadLettered bool       `json:"dead_lettered,omitempty"`
	Deliveries   []Delivery `json:"deliveries,omitempty"`
	Shadowed     []string   `json:"shadowed,omitempty"`
	// Plans stand in for deliveries in a dry run.
	Plans []Plan `json:"plans,omitempty"`
	// Routers are those that were tried, in order.
	Routers []Router `json:"-"`
	// Parts counts those into which the message was split. The rest then sums them up.
	Parts int `json:"parts,omitempty"`

	parts []*Route
}

// Part returns the report on one part, or on a destination's split. Each may be filled in by another goroutine. It is nil if r is.
func (r *Route) Part() *Route {
	if r == nil {
		return nil
	}
	r.parts = append(r.parts, new(Route))
	return r.parts[len(r.parts)-1]
}

// Fold takes the reports on the parts into r, once they are complete.
func (r *Route) Fold() {
	for _, part := range r.parts {
		part.Fold()
		r.Parts += part.Parts
		r.Filtered = r.Filtered && part.Filtered
		r.DeadLettered = r.DeadLettered || part.DeadLettered
		r.Error, r.FilterError = cmp.Or(r.Error, part.Error), cmp.Or(r.FilterError, part.FilterError)
		r.Deliveries = append(r.Deliveries, part.Deliveries...)
		r.Plans = append(r.Plans, part.Plans...)
		r.Shadowed = append(r.Shadowed, part.Shadowed...)
		switch {
		case part.Decision == nil:
		case r.Decision == nil:
			r.Decision, r.Routers = part.Decision, part.Routers
		default:
			for _, name := range part.Decision.Destinations {
				if !slices.Contains(r.Decision.Destinations, name) {
					r.Decision.Destinations = append(slices.Clip(r.Decision.Destinations), name)
				}
			}
		}
	}
	r.parts = nil
}

// A Router is the part that one router of a chain had.
type Router struct {
	Type string
	// Skipped says that its when did not hold.
	Skipped bool
	To      []string
	// CatchAll says that any message would have gone to To.
	CatchAll bool
	Err      error
	Detail   *decision.Detail // nil for a router that has nothing to add
}

// A Decision is the choice that stood.
type Decision struct {
	Destinations  []string `json:"destinations"`
	Router        string   `json:"router"`
	Model         string   `json:"model,omitempty"`
	Confidence    float64  `json:"confidence,omitempty"`
	Reason        string   `json:"reason,omitempty"`
	LowConfidence bool     `json:"low_confidence,omitempty"`
	Cached        bool     `json:"cached,omitempty"`
	// RouterHops says why each earlier router passed the message on.
	RouterHops []string `json:"router_hops,omitempty"`
	// Attributes holds what the routers added to the message.
	Attributes map[string]any `json:"attributes,omitempty"`
}

// A Delivery is what became of the message at one destination.
type Delivery struct {
	Destination  string `json:"destination"`
	ServedBy     string `json:"served_by,omitempty"`
	Endpoint     string `json:"endpoint,omitempty"`
	Attempts     int    `json:"attempts"`
	Hops         []Hop  `json:"hops"`
	Filtered     bool   `json:"filtered,omitempty"`
	Required     bool   `json:"required"`
	DeadLettered bool   `json:"dead_lettered,omitempty"`
	Error        string `json:"error,omitempty"`
}

// A Hop is one destination of a fallback chain.
type Hop struct {
	Destination string `json:"destination"`
	Endpoint    string `json:"endpoint,omitempty"`
	Attempts    int    `json:"attempts"`
	Outcome     string `json:"outcome"`
	Error       string `json:"error,omitempty"`
	DurationNS  int64  `json:"duration_ns"`
}

// A Plan is a delivery that a dry run would have made.
type Plan struct {
	Destination string `json:"destination"`
	// Chain is the destination and its fallbacks, and Breakers the state of each endpoint's.
	Chain    []string          `json:"chain"`
	Breakers map[string]string `json:"breakers"`
	Required bool              `json:"required"`
	Shadow   bool              `json:"shadow,omitempty"`
	Sample   float64           `json:"sample,omitempty"`
}

// Why says in a few words what a router did.
func (r Router) Why() string {
	switch {
	case r.Skipped:
		return "its when did not hold"
	case r.Err != nil:
		return r.Err.Error()
	case r.Detail != nil && r.Detail.Why != "":
		return r.Detail.Why
	case len(r.To) == 0:
		return "nothing matched"
	case r.Type == "static":
		return "it always sends there"
	}
	return "its rules matched, or gave their default"
}
