package group

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
)

// race starts members in order until one takes all of items, and returns how many it started.
func (g *group) race(ctx context.Context, p *delivery.Parcel, items []*delivery.Item, order []*member) (started int) {
	hedge := g.settings.Hedge
	limit := min(len(order)-1, cmp.Or(hedge.Max, 1)) + 1
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.NewTimer(hedge.After)
	defer timer.Stop()
	finished, ended := make(chan *delivery.Parcel, limit), 0
	start := func() {
		if started == limit || started > 0 && ctx.Err() != nil {
			return
		}
		if started > 0 {
			g.hedges.Add(1)
		}
		fork, m := p.Fork(items), order[started]
		started++
		timer.Reset(hedge.After)
		workers.Go(func() {
			g.to.Attempt(ctx, fork, m.Endpoint, slices.Clone(fork.Items))
			finished <- fork
		})
	}
	for start(); ended < started; {
		select {
		case <-timer.C:
			start()
		case fork := <-finished:
			won := true
			for i, it := range items {
				it.Join(fork.Items[i], ended == 0)
				won = won && it.Hop.Outcome.Succeeded()
			}
			if ended++; won {
				cancel()
			} else if ended == started {
				start()
			}
		}
	}
	return started
}
