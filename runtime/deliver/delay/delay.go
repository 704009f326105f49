// Package delay keeps messages from a destination until they are due.
//
// They leave by due time, and then in the order that they came. When the relay
// stops they are cancelled at once, so that they go back to their sender or stay on disk.
package delay

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/detail"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns the feature.
func New(s settings.Delay) delivery.Feature {
	return func(h *host.Host, d *delivery.Destination) {
		q := &queue{settings: s, to: d}
		q.timer = time.AfterFunc(math.MaxInt64, q.release)
		d.Gates[delivery.Delay] = q.add
		h.Metrics.GaugeFunc(metric.Delayed, q.length, h.Name)
		context.AfterFunc(h.Stopping, q.cancel)
	}
}

type queue struct {
	settings settings.Delay
	to       *delivery.Destination
	timer    *time.Timer

	mu       sync.Mutex
	waiting  schedule
	arrivals uint64
	stopped  bool
}

type waiter struct {
	due     time.Time
	arrival uint64
	ctx     context.Context
	item    *delivery.Item
	done    func()
}

func (q *queue) due(m *message.Message) (time.Time, error) {
	text, err := q.settings.DeliverAt.Render(m)
	if err != nil {
		return time.Time{}, err
	}
	if text = strings.TrimSpace(text); text == "" {
		return m.ReceivedAt.Add(q.settings.DeliverAfter), nil
	}
	due, err := time.Parse(time.RFC3339, text)
	if err != nil {
		const problem = " is not a time such as 2030-01-31T09:00:00Z"
		return due, detail.New("the value"+problem, fmt.Sprintf("%.64q", text)+problem)
	}
	return due, nil
}

func (q *queue) add(ctx context.Context, it *delivery.Item, done func()) {
	due, err := q.due(it.Message)
	if err != nil {
		it.Hop = delivery.Hop{Destination: q.to.Name, Outcome: delivery.TransformError, Err: driver.TemplateError("deliver_at", err)}
		workers.Go(done)
		return
	}
	q.mu.Lock()
	q.arrivals++
	heap.Push(&q.waiting, waiter{due, q.arrivals, ctx, it, done})
	q.mu.Unlock()
	q.release()
}

// release passes on those that are due. It keeps the lock, so that they stay in order.
func (q *queue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		wait := time.Until(q.waiting[0].due)
		if wait > 0 && !q.stopped {
			q.timer.Reset(min(wait, time.Minute)) // the wall clock may be set meanwhile
			return
		}
		if w := heap.Pop(&q.waiting).(waiter); wait > 0 {
			q.to.Cancel(w.item)
			workers.Go(w.done)
		} else {
			q.to.StartBelow(w.ctx, delivery.Delay, w.item, w.done)
		}
	}
}

func (q *queue) cancel() {
	q.mu.Lock()
	q.stopped = true
	q.mu.Unlock()
	q.release()
}

func (q *queue) length() float64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return float64(len(q.waiting))
}

// A schedule is a [heap.Interface].
type schedule []waiter

func (s schedule) Len() int      { return len(s) }
func (s schedule) Swap(i, j int) { s[i], s[j] = s[j], s[i] }
func (s *schedule) Push(w any)   { *s = append(*s, w.(waiter)) }

func (s schedule) Less(i, j int) bool {
	return cmp.Or(s[i].due.Compare(s[j].due), cmp.Compare(s[i].arrival, s[j].arrival)) < 0
}

func (s *schedule) Pop() any {
	last := len(*s) - 1
	w := (*s)[last]
	*s = slices.Delete(*s, last, last+1)
	return w
}
