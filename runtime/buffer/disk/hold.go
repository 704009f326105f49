package disk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

const (
	// A destination that is down is tried again after a backoff between these.
	probeWait  = time.Second
	probeLimit = 20 * time.Second
	// The most of one destination's backlog that is in flight.
	maxSending      = 1024
	maxSendingBytes = 8 << 20
)

// A hold keeps the deliveries to one destination on disk while that is down.
type hold struct {
	*buffer
	queue  *queue
	to     *delivery.Destination
	log    *slog.Logger
	maxAge time.Duration
	down   atomic.Bool
	sends  sync.WaitGroup

	failures     int // of probes, in a row
	nextProbe    time.Time
	lastFailure  delivery.Hop // for the dead letters of those that were never tried
	sending      int
	sendingBytes int64
}

func newHold(b *buffer, name string, maxAge time.Duration) *hold {
	h := &hold{buffer: b, queue: b.queue(spool.Held(name)), to: b.relay.Destination(name), maxAge: maxAge}
	h.log, h.queue.feed = b.host.Logger.With("destination", name), h.feed
	h.down.Store(h.queue.count > 0)
	b.gauge(metric.Held, func() int64 { return int64(h.queue.count) }, name)
	return h
}

func (h *hold) gate(ctx context.Context, it *delivery.Item, done func()) {
	h.mu.Lock()
	backlog := h.queue.count > 0
	h.mu.Unlock()
	if backlog {
		h.keep(it, done)
		return
	}
	h.to.StartBelow(ctx, delivery.Hold, it, func() {
		if !mayPassLater(it) {
			if h.down.Load() && it.Hop.Outcome == delivery.OK {
				h.outlived()
			}
			done()
			return
		}
		h.mu.Lock()
		h.failed(it, false)
		h.mu.Unlock()
		h.keep(it, done)
	})
}

// outlived ends an outage whose messages have all expired, so that no probe can.
func (h *hold) outlived() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queue.count == 0 {
		h.failures = 0
		h.down.Store(false)
	}
}

// mayPassLater reports whether it failed, and at some hop for a reason that can go away.
func mayPassLater(it *delivery.Item) bool {
	passing := func(hop delivery.Hop) bool {
		return slices.Contains([]delivery.Outcome{delivery.Exhausted, delivery.BreakerOpen, delivery.Budget, delivery.Deadline}, hop.Outcome)
	}
	o := it.Hop.Outcome
	return !o.Succeeded() && o != delivery.Cancelled && (passing(it.Hop) || slices.ContainsFunc(it.Earlier, passing))
}

// keep writes it to the queue. If that fails the delivery is cancelled, so that
// its message stays in its source's queue and is run again.
func (h *hold) keep(it *delivery.Item, done func()) {
	end := func(outcome delivery.Outcome, err error) {
		it.Hop.Destination, it.Hop.Outcome, it.Hop.Err = h.to.Name, outcome, err
		workers.Go(done)
	}
	written := func(err error) {
		if err != nil {
			end(delivery.Cancelled, err)
		} else {
			end(delivery.Held, nil)
		}
	}
	from := it.Origin.Provenance()
	encoded, err := message.AppendRecord(make([]byte, 0, from.Message.Size()+512), from.Message)
	if err != nil {
		end(delivery.Permanent, err)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.put(h.queue, new(entry), &spool.Record{Key: from.Key, Route: from.Route, BeforeSecrets: from.BeforeSecrets, Message: encoded}, written)
}

// failed notes that the destination seems to be down.
func (h *hold) failed(it *delivery.Item, probe bool) {
	if h.lastFailure = it.Hop; !h.down.Swap(true) {
		h.log.Warn("holding messages on disk", "error", delivery.Explain(it.Hop.Err))
	} else if !probe {
		return
	}
	h.failures++
	h.nextProbe = time.Now().Add(backoff.Wait(h.failures, probeWait, probeLimit, "equal"))
}

func (h *hold) feed() {
	defer h.sends.Wait()
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for h.feeding.Err() == nil {
		h.mu.Lock()
		e, task := h.pick()
		waiting := len(h.queue.ready) > 0
		if e != nil {
			h.sending, h.sendingBytes = h.sending+1, h.sendingBytes+int64(e.size)
			h.sends.Add(1)
		}
		h.mu.Unlock()
		switch {
		case e != nil:
			h.start(e, task)
		case waiting:
			h.queue.await(h.feeding, ticks.C)
		default:
			h.queue.await(h.feeding, nil)
		}
	}
}

type task int

const (
	send task = iota
	probe
	expire
)

// pick returns what to start now, if anything. A probe takes the messages in
// turn, so that one which the destination cannot digest does not stand for all.
func (h *hold) pick() (*entry, task) {
	ready := &h.queue.ready
	switch {
	case len(*ready) == 0 || h.sending >= min(h.to.Width, maxSending) || h.sendingBytes >= maxSendingBytes:
		return nil, send
	case !h.down.Load():
		return ready.pop(), send
	case h.sending == 0 && !time.Now().Before(h.nextProbe):
		return ready.pop(), probe
	case h.lastFailure.Err != nil && h.expired((*ready)[0]): // it is among the oldest; the others are caught as they fail
		return ready.pop(), expire
	}
	return nil, send
}

func (h *hold) expired(e *entry) bool { return time.Since(time.Unix(0, e.at)) > h.maxAge }

func (h *hold) start(e *entry, t task) {
	from, ok := h.load(e)
	if !ok {
		h.leave(e)
		return
	}
	it := new(delivery.Item)
	end := func() {
		h.end(e, t, it, from)
		h.leave(e)
	}
	var err error
	if t == expire {
		h.mu.Lock()
		it.Hop = h.lastFailure
		h.mu.Unlock()
		it.Hop.Attempts = 0
		workers.Go(end)
	} else if it.Message, err = h.relay.Resume(h.host.Work, from); err != nil {
		it.Hop = delivery.Hop{Destination: h.to.Name, Outcome: delivery.TransformError, Err: err}
		if h.host.Work.Err() != nil {
			h.to.Cancel(it)
		} else if errors.Is(err, transform.ErrDrop) {
			it.Hop.Outcome = delivery.Filtered
		}
		workers.Go(end)
	} else if t == probe {
		workers.Go(func() {
			h.to.Deliver(h.host.Work, &delivery.Parcel{Items: []*delivery.Item{it}, Probe: true})
			end()
		})
	} else {
		h.to.StartBelow(h.host.Work, delivery.Hold, it, end)
	}
}

func (h *hold) end(e *entry, t task, it *delivery.Item, from delivery.Provenance) {
	later := mayPassLater(it) || t == expire
	h.mu.Lock()
	switch {
	case t == expire:
	case later && (e.tries == 0 || t == probe): // one that has failed before says little about the destination
		if e.tries > 0 {
			h.failures = max(h.failures-1, 0)
		}
		h.failed(it, t == probe)
	case t == probe && (it.Hop.Outcome == delivery.OK || it.Hop.Outcome == delivery.Permanent):
		h.failures = 0
		h.down.Store(false)
		h.log.Info("sending held messages", "messages", h.queue.count)
	}
	switch {
	case it.Hop.Outcome == delivery.Cancelled: // it stays for the next start
	case it.Hop.Outcome.Succeeded():
		h.remove(e)
	case later && !h.expired(e):
		h.retry(e, probeWait, probeLimit)
	default:
		if later {
			it.Hop.Err = fmt.Errorf("held for longer than max_age (%v): %w", h.maxAge, it.Hop.Err)
		}
		defer h.bury(e, *it, from)
	}
	h.mu.Unlock()
}

func (h *hold) leave(e *entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sending, h.sendingBytes = h.sending-1, h.sendingBytes-int64(e.size)
	h.queue.bell.Ring()
	h.sends.Done()
}
