package relay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
)

// A graph is everything after intake: routes, destinations and dead letters.
type graph struct {
	routes       map[string][]*route // by source, in spec order
	destinations []*destination
	byName       map[string]*destination
	deadLetters  *deadLetters
	opened       []driver.Destination
	modelChecks  []func() error
	streams      bool // some destination is a stream
}

// A destination is a [delivery.Destination] with what the relay adds.
type destination struct {
	*delivery.Destination
	sink    int // from 1, the same for all that write to one stream; else 0
	dropped metric.Counter
	drops   *logs.Summary
}

func (r *relay) openGraph(c Config) (*graph, error) {
	g := &graph{routes: map[string][]*route{}, byName: map[string]*destination{}}
	if err := g.openDestinations(r, c); err != nil {
		return nil, errors.Join(err, g.close())
	}
	if err := g.openDeadLetters(r, c.DeadLetter); err != nil {
		return nil, errors.Join(fmt.Errorf("dead_letter: %w", err), g.close())
	}
	for _, config := range c.Routes {
		h := r.Part("route", config.Settings.Name)
		rt, err := newRoute(h, config, g, r.server.Workers)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("route %q: %w", h.Name, err), g.close())
		}
		g.modelChecks = append(g.modelChecks, h.ModelChecks...)
		for _, from := range config.Settings.From {
			if routes := g.routes[from]; len(routes) == 0 || routes[len(routes)-1] != rt {
				g.routes[from] = append(routes, rt)
			}
		}
	}
	return g, nil
}

func (g *graph) openDestinations(r *relay, c Config) error {
	chains, sinks := map[string]*delivery.Destination{}, map[string]int{"": 0}
	for _, config := range c.Destinations {
		s := config.Settings
		s.Policy, s.Concurrency = s.Inherit(c.Defaults), cmp.Or(s.Concurrency, r.server.Workers)
		h := r.Part("destination", s.Name)
		if err := g.open(h, config.Driver); err != nil {
			return fmt.Errorf("destination %q: %w", s.Name, err)
		}
		d := &destination{
			Destination: delivery.New(h, s, config.Transforms, config.Driver),
			dropped:     h.Metrics.Counter(metric.Dropped, s.Name),
			drops:       h.Warnings("best-effort delivery dropped", 10*time.Second),
		}
		if _, known := sinks[d.Sink()]; !known {
			sinks[d.Sink()] = len(sinks)
		}
		d.sink = sinks[d.Sink()]
		g.streams = g.streams || d.sink != 0
		g.destinations, g.byName[s.Name], chains[s.Name] = append(g.destinations, d), d, d.Destination
	}
	for _, d := range g.destinations {
		d.Link(chains)
	}
	return nil
}

func (g *graph) openDeadLetters(r *relay, c DeadLetter) error {
	h := r.Part("destination", "dead_letter")
	h.DeadLetters = true
	if err := g.open(h, c.Driver); err != nil {
		return err
	}
	keepers := []delivery.Keeper{{Name: h.Name, Driver: c.Driver}}
	for _, name := range c.Settings.Fallback {
		drv := map[string]driver.Destination{"stdout": c.Stdout, "stderr": c.Stderr}[name]
		if d := g.byName[name]; d != nil {
			drv = d.Endpoint.Driver
		} else if err := g.open(h, drv); err != nil {
			return err
		}
		keepers = append(keepers, delivery.Keeper{Name: name, Driver: drv})
	}
	g.deadLetters = newDeadLetters(h, delivery.NewDeadLetterQueue(h, c.Settings.Retry, r.server.Workers, keepers))
	return nil
}

func (g *graph) open(h *host.Host, drv driver.Destination) error {
	err := drv.Open(h)
	if err == nil {
		g.opened = append(g.opened, drv)
	}
	return err
}

func (g *graph) close() error {
	var errs []error
	for _, drv := range slices.Backward(g.opened) {
		errs = append(errs, drv.Close())
	}
	return errors.Join(errs...)
}

// drop accounts for a best-effort delivery that did not happen.
func (d *destination) drop(id string, err error) {
	d.dropped.Add(1)
	d.drops.Log("id", id, "error", delivery.Explain(err))
}
