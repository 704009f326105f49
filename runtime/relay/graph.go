package relay

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A graph is everything after intake: routes, destinations and dead letters.
type graph struct {
	table        atomic.Pointer[table]
	destinations []*destination
	byName       map[string]*destination
	deadLetters  *deadLetters
	clients      []client // in the order of endpointsOf
}

// A table is the routes, which a reload may replace.
type table struct {
	bySource    map[string][]*route // in spec order
	byName      map[string]*route
	modelChecks []func() error
}

// A destination is a [delivery.Destination] with what the relay adds.
type destination struct {
	*delivery.Destination
	sink    int // from 1, the same for all that write to one stream; else 0
	shadow  *shadow
	dropped metric.Counter
	drops   *logs.Summary
	log     *slog.Logger
	// Both are of its whole chain.
	receivers []settings.Receiver
	private   redactions
}

func (r *relay) openGraph() (*graph, error) {
	g := &graph{byName: map[string]*destination{}}
	clients, err := g.openClients(r)
	if err != nil {
		return nil, errors.Join(err, g.close())
	}
	g.addDestinations(r, clients)
	g.addDeadLetters(r, clients[""])
	table, err := g.openRoutes(r, r.config.Routes)
	if err != nil {
		return nil, errors.Join(err, g.close())
	}
	g.table.Store(table)
	return g, nil
}

// defaultTimeout returns the longest that a driver of d asks for, or 0.
func defaultTimeout(d Destination) (longest time.Duration) {
	for _, e := range endpointsOf(Config{Destinations: []Destination{d}}) {
		if slow, ok := e.driver.(driver.Slow); ok {
			longest = max(longest, slow.DefaultTimeout())
		}
	}
	return longest
}

func (g *graph) addDestinations(r *relay, clients map[string][]*delivery.Client) {
	chains := map[string]*delivery.Destination{}
	for _, config := range r.config.Destinations {
		s := config.Settings
		s.OnOutage = r.onOutage(&s)
		s.Timeout = cmp.Or(s.Timeout, r.config.Defaults.Timeout, defaultTimeout(config))
		s.Policy, s.Concurrency = s.Inherit(r.config.Defaults), cmp.Or(s.Concurrency, r.server.Workers)
		h := r.Part("destination", s.Name)
		d := &destination{
			Destination: delivery.New(h, s, config.Transforms, clients[s.Name]...),
			dropped:     h.Metrics.Counter(metric.Dropped, s.Name),
			drops:       h.Warnings("best-effort delivery dropped", 10*time.Second),
			log:         h.Log,
		}
		d.HasDeadLetter = r.hasDeadLetter()
		r.script.watch(d.Destination)
		if s.Shadow {
			d.shadow = newShadow(h, s.Sample)
		}
		for _, add := range config.Features {
			add(h, d.Destination)
		}
		g.destinations, g.byName[s.Name], chains[s.Name] = append(g.destinations, d), d, d.Destination
	}
	configs := map[string]Destination{}
	for _, config := range r.config.Destinations {
		configs[config.Settings.Name] = config
	}
	for _, d := range g.destinations {
		d.Link(chains)
		for _, hop := range d.Chain() {
			d.receivers = append(d.receivers, receiversOf(configs[hop.Name])...)
			d.private = append(d.private, redactionsOf(configs[hop.Name].Transforms)...)
		}
	}
}

// addDeadLetters is given the queue's own clients. A destination of the same name comes before those.
func (g *graph) addDeadLetters(r *relay, own []*delivery.Client) {
	s, keepers := r.config.DeadLetter.Settings, []*delivery.Client{own[0]}
	for _, name := range s.Fallback {
		if d := g.byName[name]; d != nil {
			keepers = append(keepers, d.Endpoints[0].Client)
		} else {
			keepers = append(keepers, own[slices.IndexFunc(own, func(c *delivery.Client) bool { return c.Name == name })])
		}
	}
	h := r.Part("destination", own[0].Name)
	g.deadLetters = newDeadLetters(r, h, delivery.NewDeadLetterQueue(h, s.Retry, r.server.Workers, keepers))
}

func (g *graph) openRoutes(r *relay, routes []Route) (*table, error) {
	t := &table{bySource: map[string][]*route{}, byName: map[string]*route{}}
	for _, config := range routes {
		h := r.Part("route", config.Settings.Name)
		rt, err := newRoute(h, config, g, r.newRouteQueue)
		if err != nil {
			return nil, fmt.Errorf("route %q: %w", h.Name, err)
		}
		if old := g.table.Load(); old != nil {
			rt.queue = old.byName[rt.name].queue
		}
		t.byName[rt.name], t.modelChecks = rt, append(t.modelChecks, h.ModelChecks...)
		for _, from := range config.Settings.From {
			if routes := t.bySource[from]; len(routes) == 0 || routes[len(routes)-1] != rt {
				t.bySource[from] = append(routes, rt)
			}
		}
	}
	return t, nil
}

func (r *relay) newRouteQueue(h *host.Host) *delivery.Destination {
	defaults := r.config.Defaults
	defaults.OnOutage = r.onOutage(new(settings.Destination))
	queue := delivery.NewRouteQueue(h, defaults, r.server.Workers, runRoute)
	queue.HasDeadLetter = r.hasDeadLetter()
	r.script.watch(queue)
	return queue
}

func (r *relay) onOutage(d *settings.Destination) string {
	if d.Waits(r.config.Defaults, r.hasDeadLetter()) {
		return "wait"
	}
	return "dead_letter"
}

// findStreams numbers the sinks, once every feature is in place.
func (g *graph) findStreams() {
	sinks := map[string]int{}
	for _, d := range g.destinations {
		name := d.Sink()
		if name == "" || d.shadow != nil {
			d.Serialise()
			continue
		}
		sinks[name] = cmp.Or(sinks[name], len(sinks)+1)
		d.sink = sinks[name]
	}
}

// drop accounts for a best-effort delivery that did not happen.
func (d *destination) drop(id string, err error) {
	d.dropped.Add(1)
	d.drops.Log("id", id, "error", delivery.Loggable(d.log, err))
}
