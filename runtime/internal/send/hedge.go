package send

import (
	"context"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// race starts members in order until one takes all of items, and returns how many it started.
func (g *group) race(ctx context.Context, p *Round, items []*Item, order []*member) (started int) {
	hedge := g.settings.Hedge
	limit := min(len(order)-1, hedge.WithDefaults().Max) + 1
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.NewTimer(hedge.After)
	defer timer.Stop()
	finished, ended := make(chan *Round, limit), 0
	start := func() {
		if started == limit || started > 0 && ctx.Err() != nil {
			return
		}
		if started > 0 {
			g.hedges.Add(1)
		}
		fork, m := p.fork(items), order[started]
		started++
		timer.Reset(hedge.After)
		host.Go(func() {
			g.to.attemptAt(ctx, fork, m.Endpoint, slices.Clone(fork.Items))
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
				it.join(fork.Items[i], ended == 0)
				won = won && it.Hop.Outcome.Succeeded()
			}
			ended++
			if won {
				cancel()
			} else if ended == started {
				start()
			}
		}
	}
	return started
}

// fork returns a round of copies of items, for another goroutine to attempt
// within the present hop. It takes over p's slot, if that has one.
func (p *Round) fork(items []*Item) *Round {
	copied := &Round{Probe: p.Probe, pack: p.pack, slot: p.slot}
	p.slot = nil
	for _, it := range items {
		copied.Items = append(copied.Items, &Item{Message: it.Message.Clone(), sent: it.sent.Clone(), Standing: it.Standing, Log: it.Log, Hop: Hop{Destination: it.Hop.Destination}})
	}
	return copied
}

// join adds to it what became of its copy in a fork. A success stands.
func (it *Item) join(fork *Item, first bool) {
	attempts := it.Hop.Attempts + fork.Hop.Attempts
	if first || !it.Hop.Outcome.Succeeded() {
		it.Hop, it.Reply = fork.Hop, fork.Reply
	}
	it.Hop.Attempts = attempts
}
