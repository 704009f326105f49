package relay

import (
	"cmp"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A destination is a [send.Destination] with its queue.
type destination struct {
	*send.Destination
	host       *host.Host
	queue      *queue
	sink       int                 // from 1, the same for all that write straight to one stream; else 0
	shadow     *shadow             // nil unless it is one
	newLimiter func() send.Limiter // set if it has a rate limit
	// Both are of its whole chain.
	receivers []settings.Receiver
	private   redactions

	dropped metric.Counter
	drops   *host.LogSummary
}

func (r *relay) addDestinations(clients map[string][]*send.Client) {
	senders, configs := map[string]*send.Destination{}, map[string]Destination{}
	for _, config := range r.config.Destinations {
		d := r.newDestination(config, clients[config.Settings.Name])
		r.destinations = append(r.destinations, d)
		r.byName[d.Name], senders[d.Name], configs[d.Name] = d, d.Destination, config
	}
	sinks := map[string]int{}
	for _, d := range r.destinations {
		d.Link(senders)
		for _, hop := range d.Chain() {
			d.receivers = append(d.receivers, receiversOf(configs[hop.Name])...)
			d.private = append(d.private, redactionsOf(configs[hop.Name].Transforms)...)
		}
		d.queue.mergeByItself()
		waitsForNothing := d.Limiter == nil && d.Pack == nil && d.queue.dueAt == nil && d.queue.lanes == nil
		if name := d.Sink(); name != "" && waitsForNothing && d.shadow == nil {
			sinks[name] = cmp.Or(sinks[name], len(sinks)+1)
			d.sink = sinks[name]
		}
	}
}

func (r *relay) newDestination(config Destination, clients []*send.Client) *destination {
	s := config.Settings
	s.OnOutage = r.onOutage(&s)
	s.Timeout = cmp.Or(s.Timeout, r.config.Defaults.Timeout, defaultTimeout(config))
	s.Policy = s.Inherit(r.config.Defaults)
	s.Concurrency = cmp.Or(s.Concurrency, config.Concurrency, r.server.Workers)
	s = s.WithDefaults()
	h := r.Part("destination", s.Name)
	d := &destination{
		Destination: send.New(h, s, afterSplits(config.Transforms), clients...),
		host:        h,
		dropped:     h.Metrics.Counter(metric.Dropped, s.Name),
		drops:       h.Warnings("best-effort delivery dropped", "if the destination needs every message, make it required", 10*time.Second),
	}
	d.HasDeadLetter = r.hasDeadLetter()
	d.queue = r.newQueue(s.Name, d.Destination)
	d.queue.destination = d
	r.script.watch(d.Destination)
	if s.Shadow {
		d.shadow = newShadow(h, *s.Sample, &r.shadows)
	}
	for _, add := range config.Features {
		add(d)
	}
	if d.Waits {
		h.Metrics.GaugeFunc(metric.OldestWaiting, d.queue.oldestWait, s.Name)
	}
	if disk := &d.queue.disk; d.Waits && r.disk != nil {
		disk.holds, disk.explicitHold, disk.maxAge = true, s.Hold != nil, s.Hold.Limit(r.hasDeadLetter())
		h.Metrics.GaugeFunc(metric.Held, d.queue.held, s.Name)
	}
	r.attachLog(d.queue, segment.ToDestination+"."+s.Name)
	return d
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

func (r *relay) onOutage(d *settings.Destination) string {
	if d.Waits(r.config.Defaults, r.config.DeadLetter.Named) {
		return "wait"
	}
	return "dead_letter"
}

// noteBestEffort accounts for a finished delivery that nobody required.
func (to *destination) noteBestEffort(d *delivery) {
	switch {
	case d.isShadow:
		to.shadow.end(d)
	case d.failed() && to.drops != nil:
		to.dropped.Add(1)
		to.drops.Log("id", d.Message.ID(), "error", driver.Loggable(to.host.Log, d.Hop.Err))
	}
}

// isStreamBusy reports whether any destination has lines queued for the stream that this one writes to.
func (to *destination) isStreamBusy() bool {
	return slices.ContainsFunc(to.queue.relay.destinations, func(d *destination) bool { return d.sink == to.sink && (d.queue.length.Load() > 0 || d.Paused.Load()) })
}
