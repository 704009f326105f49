package send

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Group makes d, which has an endpoint for each member, spread its messages over them.
//
// Each message gets an order of members, in which those that are down come
// last. A member uses all its retries before the next is tried, unless they are hedged.
func (d *Destination) Group(s settings.Group) {
	g := &group{settings: s, to: d}
	for i, e := range d.Endpoints {
		m := &member{Endpoint: e, weight: s.Members[i].WithDefaults().Weight}
		g.members = append(g.members, m)
		if s.Strategy == "least_latency" {
			e.observe = func(took time.Duration, failed bool) { g.observe(m, took, failed) }
		}
		if s.HealthCheck != nil {
			watch(d.host, e, *s.HealthCheck)
		}
	}
	d.spread = g.spread
	if s.Hedge != nil {
		g.hedges = d.host.Metrics.Counter(metric.Hedges, d.Name)
	}
}

type group struct {
	settings settings.Group
	to       *Destination
	hedges   metric.Counter

	mu      sync.Mutex
	members []*member
	turn    int
}

type member struct {
	*Endpoint
	weight  int
	credit  int           // of the smooth weighted round robin
	latency time.Duration // a moving average
}

func (g *group) spread(ctx context.Context, p *Round, items []*Item) {
	order := g.order()
	// A request that lost a race could arrive after its key's next message.
	if g.settings.Hedge != nil && !slices.ContainsFunc(items, func(it *Item) bool { return it.Ordered }) {
		order = order[g.race(ctx, p, items, order):]
		items = slices.DeleteFunc(items, func(it *Item) bool { return it.Hop.Outcome.Succeeded() || ctx.Err() != nil })
	}
	for _, m := range order {
		if len(items) == 0 {
			return
		}
		g.to.attemptAt(ctx, p, m.Endpoint, slices.Clone(items))
		items = slices.DeleteFunc(items, func(it *Item) bool {
			o := it.Hop.Outcome
			return o != Exhausted && o != BreakerOpen && o != Budget
		})
	}
}

func (g *group) order() []*member {
	var up, down []*member
	for _, m := range g.preference() {
		if m.Up() {
			up = append(up, m)
		} else {
			down = append(down, m)
		}
	}
	return append(up, down...)
}

// preference returns the members as the strategy would have them.
func (g *group) preference() []*member {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch g.settings.Strategy {
	case "round_robin":
		first := g.turn
		g.turn = (first + 1) % len(g.members)
		return slices.Concat(g.members[first:], g.members[:first])
	case "least_latency":
		return slices.SortedStableFunc(slices.Values(g.members), func(a, b *member) int { return cmp.Compare(a.latency, b.latency) })
	case "weighted":
		total := 0
		for _, m := range g.members {
			m.credit, total = m.credit+m.weight, total+m.weight
		}
		first := slices.MaxFunc(g.members, func(a, b *member) int { return cmp.Compare(a.credit, b.credit) })
		first.credit -= total
		rest := slices.SortedStableFunc(slices.Values(g.members), func(a, b *member) int { return cmp.Compare(b.weight, a.weight) })
		return append([]*member{first}, slices.DeleteFunc(rest, func(m *member) bool { return m == first })...)
	}
	return g.members
}

func (g *group) observe(m *member, took time.Duration, failed bool) {
	if failed {
		took += time.Second
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	m.latency = (7*cmp.Or(m.latency, took) + 3*took) / 10
}
