package relay

import (
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

func (r *relay) state() host.State {
	state := host.State{Ready: !r.draining.Load(), Stores: map[string]string{}, Sources: map[string]string{}}
	for _, d := range r.graph.destinations {
		up := d.Up()
		if d.Required && !up && *r.server.Readiness.Destinations {
			state.Ready = false
		}
		member := host.MemberState{Name: d.Endpoint.Name, Healthy: true, Breaker: d.Endpoint.Breaker().String()}
		state.Destinations = append(state.Destinations,
			host.DestinationState{Name: d.Name, Required: d.Required, Up: up, Members: []host.MemberState{member}})
	}
	for _, s := range r.sources {
		state.Sources[s.name] = "ok"
	}
	for i, s := range r.stores {
		if state.Stores[s.name] = r.health(s.Health()); i == 0 {
			state.Stores[s.name+" (default)"] = state.Stores[s.name]
		}
	}
	for _, check := range r.graph.modelChecks {
		if err := check(); err != nil {
			state.Ready, state.Models = false, r.health(err)
		}
	}
	return state
}

func (r *relay) health(err error) string {
	if err == nil {
		return "ok"
	}
	return r.Masker.Mask(err.Error())
}
