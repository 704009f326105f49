package ordering

import (
	"context"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The bounds on the messages of one key that go in one call.
const (
	maxRun      = 500
	maxRunBytes = 1 << 20
)

// ByKey returns the feature that keeps, at one destination, the order of the
// broker's keys of some sources. Their messages must reach it in order. A batch
// may hold several of one key, and waits for the earlier batches that share a key with it.
func ByKey(sources ...string) delivery.Feature { return sequencing(sources, false) }

// ByKeyInRuns is ByKey for a destination that keeps the order within a call,
// even if part of that fails. The messages that wait for a key then go together.
func ByKeyInRuns(sources ...string) delivery.Feature { return sequencing(sources, true) }

func sequencing(sources []string, joins bool) delivery.Feature {
	return func(_ *driver.Host, d *delivery.Destination) {
		s := &sequencer{to: d, sources: sources, joins: joins, last: map[brokerKey]*turn{}}
		d.Sequence = s.add
	}
}

type brokerKey struct{ source, key string }

type sequencer struct {
	to      *delivery.Destination
	sources []string
	joins   bool

	mu   sync.Mutex
	last map[brokerKey]*turn // the latest unfinished turn of each key
}

// A turn is items that are sent together, once the earlier turns of their keys are over.
type turn struct {
	items []*delivery.Item
	dones []func()
	keys  []brokerKey
	bytes int
	ahead int     // how many turns it waits for
	next  []*turn // those that wait for it
}

func (s *sequencer) keyOf(it *delivery.Item) (brokerKey, bool) {
	m := it.Message
	if m.Sent == nil || m.Sent.Key == nil || !slices.Contains(s.sources, m.Source) {
		return brokerKey{}, false
	}
	return brokerKey{m.Source, value.View(m.Sent.Key)}, true
}

// add is the destination's [delivery.Hooks.Sequence].
func (s *sequencer) add(items []*delivery.Item, done func()) bool {
	var keys []brokerKey
	for _, it := range items {
		if key, ok := s.keyOf(it); ok {
			keys, it.Ordered = append(keys, key), true
		}
	}
	if keys == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joins && s.last[keys[0]].join(items[0], done) {
		return true
	}
	t := &turn{items: items, dones: []func(){done}, keys: keys, bytes: len(items[0].Message.Body())}
	for _, key := range keys {
		if earlier := s.last[key]; earlier != nil && earlier != t && !slices.Contains(earlier.next, t) {
			earlier.next = append(earlier.next, t)
			t.ahead++
		}
		s.last[key] = t
	}
	if t.ahead == 0 {
		s.start(t, t.items)
	}
	return true
}

// join adds an item to a turn that is still waiting, if there is one with room.
func (t *turn) join(it *delivery.Item, done func()) bool {
	size := len(it.Message.Body())
	if t == nil || t.ahead == 0 || len(t.items) == maxRun || t.bytes+size > maxRunBytes {
		return false
	}
	t.items, t.dones, t.bytes = append(t.items, it), append(t.dones, done), t.bytes+size
	return true
}

// start sends items, which are those of t that are still owed. Their sources
// may recall some, as when a partition is lost. The rest then start again.
func (s *sequencer) start(t *turn, items []*delivery.Item) {
	ctx, release := sharedContext(items)
	s.to.Launch(ctx, items, func() {
		interrupted := ctx.Err() != nil
		release()
		if owed := stillOwed(items, interrupted); owed != nil {
			s.start(t, owed)
		} else {
			s.finish(t)
		}
	})
}

// sharedContext returns one that ends with that of any item.
func sharedContext(items []*delivery.Item) (_ context.Context, release func()) {
	first := items[0].Work
	if !slices.ContainsFunc(items, func(it *delivery.Item) bool { return it.Work.Done() != first.Done() }) {
		return first, func() {}
	}
	ctx, cancel := context.WithCancel(first)
	stops := map[<-chan struct{}]func() bool{}
	for _, it := range items {
		if it.Work.Err() != nil { // a watch would act only after the send had begun
			cancel()
		} else if stops[it.Work.Done()] == nil {
			stops[it.Work.Done()] = context.AfterFunc(it.Work, cancel)
		}
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

func stillOwed(items []*delivery.Item, interrupted bool) (owed []*delivery.Item) {
	if !interrupted {
		return nil
	}
	for _, it := range items {
		if it.Hop.Outcome == delivery.Cancelled && it.Work.Err() == nil {
			owed = append(owed, it)
		}
	}
	return owed
}

func (s *sequencer) finish(t *turn) {
	s.mu.Lock()
	for _, key := range t.keys {
		if s.last[key] == t {
			delete(s.last, key)
		}
	}
	for _, next := range t.next {
		if next.ahead--; next.ahead == 0 {
			s.start(next, next.items)
		}
	}
	s.mu.Unlock()
	for i, done := range t.dones {
		if i < len(t.items) && !t.items[i].Hop.Outcome.Succeeded() {
			workers.Go(done) // it has a dead letter to write, and those share a sync
		} else {
			done()
		}
	}
}
