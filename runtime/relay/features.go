package relay

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Feature is an optional part of a destination. A relay links only those that it names.
type Feature func(*destination)

// Group spreads a destination's messages over its members.
func Group(s settings.Group) Feature { return func(d *destination) { d.Group(s) } }

// RateLimit limits how often a destination is sent to.
func RateLimit(s settings.RateLimit, newLimiter func(*driver.Host, settings.RateLimit) send.Limiter) Feature {
	return func(d *destination) {
		d.newLimiter = func() send.Limiter { return newLimiter(d.host, s) }
		d.Limiter = d.newLimiter()
		d.queue.disk.longBacklog = int(min(math.Ceil(s.PerSecond*longWait.Seconds())+float64(s.Burst), float64(window/2)))
	}
}

// A Window is how many messages a source can have without an ack. A batch with that many of them can get no more.
type Window struct {
	Source string
	Size   int
}

// A Packer makes one message of many, in the format that the spec names.
type Packer func(format string, msgs []*message.Message, errs []error) *message.Message

// Batch sends a destination's messages together.
func Batch(s settings.Batch, pack Packer, windows ...Window) Feature {
	s = s.WithDefaults()
	return func(d *destination) {
		b := &d.queue.batching
		b.maxMessages, b.maxBytes, b.maxWait = s.MaxMessages, int64(s.MaxBytes), s.MaxWait
		b.takesRuns, b.windows, b.inWindow = true, windows, make([]int, len(windows))
		b.sizes = d.host.Metrics.Histogram(metric.BatchSize, d.Name)
		d.Pack = func(msgs []*message.Message, errs []error) *message.Message { return pack(s.Format, msgs, errs) }
	}
}

// Delay keeps messages from a destination until they are due.
func Delay(s settings.Delay) Feature {
	return func(d *destination) {
		d.queue.dueAt = func(m *message.Message) (time.Time, error) { return dueAt(&s, m) }
		d.queue.dueVaries = s.DeliverAt.IsSet()
		d.host.Metrics.GaugeFunc(metric.Delayed, d.queue.delayed, d.Name)
	}
}

// NoWaits undoes the features before it that make a message wait. It is for commands that try a spec out.
func NoWaits(d *destination) {
	d.Limiter, d.newLimiter, d.Pack, d.queue.dueAt = nil, nil, nil, nil
	d.queue.batching = batching{maxMessages: 1, number: 1}
}

func dueAt(s *settings.Delay, m *message.Message) (time.Time, error) {
	text, err := s.DeliverAt.Render(m)
	if err != nil {
		return time.Time{}, err
	}
	if text = strings.TrimSpace(text); text == "" {
		return m.ReceivedAt.Add(s.DeliverAfter), nil
	}
	due, err := time.Parse(time.RFC3339, text)
	if err != nil {
		const problem = " is not a time such as 2030-01-31T09:00:00Z"
		return due, secret.NewDetailed("the value"+problem, fmt.Sprintf("%.64q", text)+problem)
	}
	return due, nil
}

// findDue sets when d is due, or fails it.
func (q *queue) findDue(d *delivery) {
	due, err := q.dueAt(d.Message)
	if err != nil {
		d.over, d.Hop = true, send.Hop{Destination: q.name, Outcome: send.TransformError, Err: driver.TemplateError("deliver_at", err)}
		return
	}
	const farthest = 200 * 365 * 24 * time.Hour // Unix nanoseconds end soon after
	switch wait := time.Until(due); {
	case wait > farthest:
		d.due = now() + int64(farthest)
	case wait > 0:
		d.due = due.UnixNano()
	}
}

// delayed returns the number of deliveries that are not due, with all that are on disk alone.
func (q *queue) delayed() float64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	t, n := now(), 0
	for _, d := range q.later {
		n += count(!d.pausing)
	}
	for _, k := range q.keys {
		for d := range k.waiting.all() {
			n += count(d.due > t)
		}
	}
	if q.disk.log != nil {
		n += max(q.disk.log.Len()-q.disk.inMemory, 0)
	}
	return float64(n)
}
