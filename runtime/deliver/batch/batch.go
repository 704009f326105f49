// Package batch collects the messages for a destination, and sends them together.
//
// No message is acked before its batch has an outcome. Once no more input can
// come, a batch no longer waits to fill.
package batch

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// lastWait replaces max_wait at the end, and for a message that holds up its key. It lets a backlog that is still being routed fill batches.
const lastWait = 10 * time.Millisecond

// A Window is how many messages a source can have without an ack. A batch with that many of them can get no more.
type Window struct {
	Source string
	Size   int
}

// New returns the feature.
func New(s settings.Batch, windows ...Window) delivery.Feature {
	s.MaxMessages, s.MaxBytes, s.MaxWait = cmp.Or(s.MaxMessages, 100), cmp.Or(s.MaxBytes, 1<<20), cmp.Or(s.MaxWait, time.Second)
	return func(h *host.Host, d *delivery.Destination) {
		c := &collector{settings: s, windows: windows, to: d, sizes: h.Metrics.Histogram(metric.BatchSize, h.Name)}
		d.Gates[delivery.Batch] = c.add
		d.NewPacker = func() delivery.Packer { return newPacker(s.Format == "json_array") }
		d.Width = int(min(int64(d.Width)*int64(s.MaxMessages), math.MaxInt32))
		context.AfterFunc(h.Ending, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.settings.MaxWait = min(s.MaxWait, lastWait)
			c.send(c.open)
		})
	}
}

type collector struct {
	to      *delivery.Destination
	sizes   metric.Histogram
	windows []Window

	mu       sync.Mutex
	settings settings.Batch
	open     *batch
}

type batch struct {
	ctx      context.Context // of its first item
	items    []*delivery.Item
	dones    []func()
	bytes    int
	inWindow []int // how many of its items are in each of the windows
	timer    *time.Timer
	hurried  bool
}

func (c *collector) add(ctx context.Context, it *delivery.Item, done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.open
	if b == nil {
		b = &batch{ctx: ctx, inWindow: make([]int, len(c.windows))}
		c.open, b.timer = b, time.AfterFunc(c.settings.MaxWait, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.send(b)
		})
	}
	b.items, b.dones, b.bytes = append(b.items, it), append(b.dones, done), b.bytes+len(it.Message.Body())
	if it.Followed && !b.hurried { // those behind it cannot join, so its key would move one message in each max_wait
		b.hurried = true
		b.timer.Reset(min(c.settings.MaxWait, lastWait))
	}
	if c.fillsWindow(b, it.Message.Source) || len(b.items) >= c.settings.MaxMessages || settings.Size(b.bytes) >= c.settings.MaxBytes {
		c.send(b)
	}
}

// fillsWindow counts a message of b, and reports whether its source now has to wait.
func (c *collector) fillsWindow(b *batch, source string) bool {
	for i, w := range c.windows {
		if w.Source == source {
			b.inWindow[i]++
			return b.inWindow[i] == w.Size
		}
	}
	return false
}

// send starts b, unless it has gone already.
func (c *collector) send(b *batch) {
	if b == nil || b != c.open {
		return
	}
	c.open = nil
	b.timer.Stop()
	c.sizes.Observe(float64(len(b.items)))
	c.to.StartTogether(b.ctx, b.items, func() {
		for _, done := range b.dones {
			workers.Go(done) // each may have a dead letter to write, and those share a sync
		}
	})
}
