package relay

import (
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

func (r *relay) state() host.State {
	state := host.State{Ready: !r.draining.Load(), ListenersUp: r.Stopping.Err() == nil, Stores: map[string]string{}, Sources: map[string]string{}}
	for _, d := range r.destinations {
		up := d.Up()
		// One that holds its messages can be down, and the relay still takes them.
		if d.Required && !up && !d.queue.disk.holds && *r.server.Readiness.Destinations {
			state.Ready = false
		}
		entry := host.DestinationState{Name: d.Name, Required: d.Required, Up: up}
		for _, e := range d.Endpoints {
			entry.Members = append(entry.Members, host.MemberState{Name: e.Name, Healthy: !e.Unhealthy.Load(), Breaker: e.Breaker().String()})
		}
		state.Destinations = append(state.Destinations, entry)
	}
	for _, s := range r.sources {
		state.Sources[s.name] = "ok"
		if reporter, ok := s.driver.(driver.Reporter); ok {
			state.Sources[s.name] = r.health(reporter.Health())
		}
	}
	for i, s := range r.stores {
		state.Stores[s.name] = r.health(s.Health())
		if i == 0 {
			state.Stores[s.name+" (default)"] = state.Stores[s.name]
		}
	}
	for _, check := range r.table.Load().modelChecks {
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
