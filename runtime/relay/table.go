package relay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A table is the routes, which a reload may replace.
type table struct {
	bySource    map[string][]*route // in spec order
	byName      map[string]*route   // and each later stage by its id
	modelChecks []func() error
}

// openTable keeps the queues of the table that it is to replace, if any.
func (r *relay) openTable(c *Config) (*table, error) {
	t, old := &table{bySource: map[string][]*route{}, byName: map[string]*route{}}, r.table.Load()
	for i, config := range c.Routes {
		h := r.Part("route", config.Settings.Name)
		rt, err := r.newStages(h, config, c.Destinations)
		if err != nil {
			return nil, fmt.Errorf("route %q: %w", h.Name, err)
		}
		for _, stage := range rt.stages {
			stage.index, t.byName[stage.id] = i, stage
			if old != nil {
				stage.queue = old.byName[stage.id].queue
			} else {
				r.addQueues(h, stage)
			}
		}
		t.modelChecks = append(t.modelChecks, h.ModelChecks...)
		for _, from := range config.Settings.From {
			if !slices.Contains(t.bySource[from], rt) {
				t.bySource[from] = append(t.bySource[from], rt)
			}
		}
	}
	for _, routes := range t.bySource {
		findRivals(routes)
	}
	return t, nil
}

// addQueues gives rt a queue if it does I/O or splits, or if the disk may have messages for it.
func (r *relay) addQueues(h *host.Host, rt *route) {
	for _, d := range rt.mayPick {
		if d.Required {
			r.buffer.notePicked(d.queue)
		}
	}
	if !rt.waits && rt.splitter == nil && r.disk == nil {
		return
	}
	defaults := r.config.Defaults
	defaults.OnOutage = r.onOutage(new(settings.Destination))
	sender := send.NewRoute(h, defaults, r.server.Workers, runRoute)
	sender.HasDeadLetter = r.hasDeadLetter()
	r.script.watch(sender)
	rt.queue = r.newQueue("route "+rt.id, sender)
	rt.queue.routes = true
	r.attachLog(rt.queue, segment.InRoute+"."+rt.id)
}

// routeNamed returns a route that does nothing if the spec no longer has the name.
func (r *relay) routeNamed(name string) *route {
	return cmp.Or(r.table.Load().byName[name], &route{stage: stage{id: name}, name: name})
}

// routingKey is the key of the delivery in the context of its route's attempt.
type routingKey struct{}

// runRoute is one attempt of a route that does I/O.
func runRoute(ctx context.Context) *driver.Error {
	d := ctx.Value(routingKey{}).(*delivery)
	d.routed = d.route.plan(ctx, make([]delivery, 0, 1), d.Message, d.report)
	if len(d.routed) == 0 || d.routed[0].fault == nil {
		return nil
	}
	fault := d.routed[0].fault
	if ctx.Err() != nil { // the route is not to blame
		return driver.Fail(driver.Transient, fault)
	}
	return send.ServiceFailure(fault)
}
