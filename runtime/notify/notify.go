// Package notify sends alerts about dead letters, outages and circuit breakers.
//
// The first event on a subject goes at once, and those that follow within a
// rule's period are merged into one alert at its end. An alert is never
// dead-lettered, and never goes to the destination that it is about.
package notify

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxInFlight = 256
	sendLimit   = 30 * time.Second
	flushLimit  = 10 * time.Second
)

// New returns the notifier.
func New(rules []settings.Notify) relay.Notifier {
	n := &notifier{periods: map[subject]*period{}}
	for _, rule := range rules {
		n.rules = append(n.rules, rule.WithDefaults())
	}
	return n
}

type notifier struct {
	rules       []settings.Notify
	host        *host.Host
	destination func(name string) *send.Destination
	ctx         context.Context
	failures    *host.LogSummary
	sending     sync.WaitGroup

	mu       sync.Mutex
	periods  map[subject]*period
	inFlight int
	closed   bool
}

type subject struct {
	rule        int
	event, name string
}

// A period is the quiet time after an alert, with the events that it has kept back.
type period struct {
	timer *time.Timer
	last  host.Event
	at    time.Time // of the last
	since time.Time // of the first
	count int
}

func (n *notifier) Open(h *host.Host, destination func(string) *send.Destination) {
	ctx, cancel := context.WithCancel(context.Background())
	n.host, n.destination, n.ctx, n.failures = h, destination, ctx, h.Warnings("alert was not sent", "mend the alert's destination", 10*time.Second)
	h.Notify = n.observe
	h.OnClose(func(closing context.Context) {
		closing, stop := context.WithTimeout(closing, flushLimit)
		defer stop()
		context.AfterFunc(closing, cancel)
		n.flush()
		n.sending.Wait()
	})
}

func (n *notifier) observe(e host.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, rule := range n.rules {
		if n.closed || !slices.Contains(rule.On, e.Kind) && (len(rule.On) > 0 || e.Optional) {
			continue
		}
		s, now := subject{i, e.Kind, cmp.Or(e.Endpoint, e.Destination, e.Route)}, time.Now()
		if p := n.periods[s]; p != nil {
			p.last, p.at, p.since, p.count = e, now, cmp.Or(p.since, now), p.count+1
			continue
		}
		n.post(s, &period{last: e, at: now, count: 1})
		n.periods[s] = &period{timer: time.AfterFunc(rule.Every, func() { n.end(s) })}
	}
}

// end sends what a period has kept back, which starts another.
func (n *notifier) end(s subject) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.periods[s]
	if p == nil || p.count == 0 {
		delete(n.periods, s)
		return
	}
	n.post(s, p)
	*p = period{timer: p.timer}
	p.timer.Reset(n.rules[s.rule].Every)
}

func (n *notifier) flush() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for s, p := range n.periods {
		p.timer.Stop()
		if p.count > 0 {
			n.post(s, p)
		}
	}
	n.periods, n.closed = nil, true
}

func (n *notifier) post(s subject, p *period) {
	for _, name := range n.rules[s.rule].To {
		count := func(outcome string) { n.host.Metrics.Counter(metric.Notifications, s.event, outcome).Add(1) }
		if name == p.last.Destination {
			continue
		}
		if n.inFlight == maxInFlight {
			count("dropped")
			continue
		}
		n.inFlight++
		it := &send.Item{Message: n.alert(p)}
		n.sending.Go(func() {
			ctx, cancel := context.WithTimeout(n.ctx, sendLimit)
			defer cancel()
			n.destination(name).Deliver(ctx, &send.Round{Items: []*send.Item{it}})
			if it.Hop.Outcome.Succeeded() {
				count("sent")
			} else {
				count("failed")
				n.failures.Log("event", s.event, "destination", name, "error", driver.Loggable(n.host.Log, it.Hop.Err))
			}
			n.mu.Lock()
			n.inFlight--
			n.mu.Unlock()
		})
	}
}

func (n *notifier) alert(p *period) *message.Message {
	e, since := &p.last, ""
	if !p.since.IsZero() {
		since = p.since.UTC().Format(time.RFC3339Nano)
	}
	body := strconv.AppendInt([]byte(`{"count":`), int64(p.count), 10)
	for _, field := range [][2]string{
		{"event", e.Kind}, {"relay", n.host.RelayName}, {"at", p.at.UTC().Format(time.RFC3339Nano)}, {"since", since},
		{"destination", e.Destination}, {"endpoint", e.Endpoint}, {"route", e.Route},
		{"reason", e.Reason}, {"error", e.Error}, {"message_id", e.MessageID},
	} {
		if field[1] != "" {
			body = value.AppendString(append(body, `,"`+field[0]+`":`...), field[1])
		}
	}
	m := message.New(append(body, '}'))
	m.Source, m.Protocol, m.Subject = "notify", "notify", e.Kind
	m.SetContentType(message.TypeJSON)
	m.SetAttribute("notify.event", value.String(e.Kind))
	return m
}
