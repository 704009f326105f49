package plan

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// ordering returns the stage that lets one message of a key into the routes at a
// time. The disk buffer does that itself. A broker's own keys need it only if a route may reorder them.
func (p *planner) ordering(s *settings.Source) Node {
	if _, passesDisk := s.Driver.(*settings.OpenAIListen); p.Spec.Buffer.Type == "disk" && !passesDisk {
		return nil
	}
	if s.Ordering.IsOn() {
		return p.feature("ordering", s.Ordering, p.arguments(&p.Spec.Buffer))
	}
	waits := func(r settings.Route) bool { return slices.Contains(r.From, s.Name) && r.Waits() }
	if catalog.OrdersByKey(s) && slices.ContainsFunc(p.Spec.Routes, waits) {
		return call(p.link("ordering", "BeforeRoutes", &s.Type), p.arguments(&p.Spec.Buffer))
	}
	return nil
}

// keyOrder returns the feature that keeps the order of brokers' keys at d, or nil.
func (p *planner) keyOrder(d *settings.Destination) Node {
	if p.Spec.Buffer.Type == "disk" || d.Shadow {
		return nil
	}
	var names []Node
	var reason *string
	for i := range p.Spec.Sources {
		s := &p.Spec.Sources[i]
		reaches := func(r settings.Route) bool { return slices.Contains(r.From, s.Name) && mayReach(&r, d.Name) }
		if catalog.OrdersByKey(s) && slices.ContainsFunc(p.Spec.Routes, reaches) {
			names, reason = append(names, Const{s.Name}), &s.Type
		}
	}
	if names == nil {
		return nil
	}
	constructor := "ByKey"
	// A rate limit counts calls, and a fallback might not keep the order within one.
	if row, _ := catalog.Destinations.Of(d.Type, d.Driver); (row.TakesRuns || row.Stream) && d.Batch == nil && d.RateLimit == nil && len(d.Fallback) == 0 {
		constructor = "ByKeyInRuns"
	}
	return call(p.link("ordering", constructor, reason), names...)
}

// mayReach reports false only if r certainly sends nothing to a destination.
func mayReach(r *settings.Route, destination string) bool {
	diverts := func(t settings.Transform) bool { return t.Validate != nil && t.Validate.OnInvalid != nil }
	return r.Router != nil || slices.Contains(r.To, destination) || slices.ContainsFunc(r.Transforms, diverts)
}
