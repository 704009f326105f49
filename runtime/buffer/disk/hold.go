package disk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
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
	queue    *queue
	to       *delivery.Destination
	maxAge   time.Duration // 0 if there is no limit
	explicit bool          // the spec asks for it, so it holds for a caller who wants a reply too
	sends    sync.WaitGroup

	unproven     bool // it began with a backlog, and has yet to probe
	failures     int  // of probes, in a row
	nextProbe    time.Time
	lastFailure  delivery.Hop        // for the dead letters of those that were never tried
	out          map[*entry]struct{} // those that have been started, until they are removed
	sending      int
	sendingBytes int64
}

func newHold(b *buffer, to *delivery.Destination, maxAge time.Duration) *hold {
	h := &hold{buffer: b, queue: b.queue(spool.Held(to.Name)), to: to, maxAge: maxAge, out: map[*entry]struct{}{}}
	h.queue.feed, h.unproven = h.feed, h.queue.count > 0
	b.gauge(metric.Held, func() int64 { return int64(h.queue.count) }, to.Name)
	return h
}

// since returns when the oldest message was held, or the zero time.
func (h *hold) since() (oldest time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range slices.AppendSeq(slices.Clip(h.queue.ready), maps.Keys(h.out)) {
		if at := time.Unix(0, e.at); oldest.IsZero() || at.Before(oldest) {
			oldest = at
		}
	}
	return oldest
}

func (h *hold) gate(ctx context.Context, it *delivery.Item, done func()) {
	if it.Patience == delivery.Reported || it.Patience == delivery.NoWait && !h.explicit {
		h.to.StartBelow(ctx, delivery.Hold, it, done)
		return
	}
	h.mu.Lock()
	backlog := h.queue.count > 0
	h.mu.Unlock()
	if backlog {
		h.keep(it, done)
		return
	}
	it.Held, it.Patience = true, delivery.NoWait
	h.to.StartBelow(ctx, delivery.Hold, it, func() {
		verdict := h.review(it, false)
		if verdict == delivery.Over {
			done()
			return
		}
		h.mu.Lock()
		h.failed(it, verdict, false)
		h.mu.Unlock()
		h.keep(it, done)
	})
}

// review is the destination's, but for a deadline, which ends only one round of a held message.
func (h *hold) review(it *delivery.Item, blocking bool) delivery.Verdict {
	verdict := h.to.Review(it, blocking)
	if verdict == delivery.Over && it.Hop.Outcome == delivery.Deadline {
		return delivery.Again
	}
	return verdict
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
	h.put(h.queue, &entry{standing: it.Standing}, &spool.Record{Key: from.Key, Route: from.Route, BeforeSecrets: from.BeforeSecrets, Message: encoded}, written)
}

// failed sets the time of the next probe, if it shows an outage and none is set.
func (h *hold) failed(it *delivery.Item, verdict delivery.Verdict, probe bool) {
	h.lastFailure = it.Hop
	if verdict == delivery.Wait && (probe || time.Now().After(h.nextProbe)) {
		if !probe {
			h.failures = 0
		}
		h.failures++
		h.nextProbe = time.Now().Add(backoff.Wait(h.failures, probeWait, probeLimit, "equal"))
	}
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
			h.out[e] = struct{}{}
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
	case !h.to.InOutage() && !h.unproven:
		return ready.pop(), send
	case h.sending == 0 && !time.Now().Before(h.nextProbe):
		return ready.pop(), probe
	case h.lastFailure.Err != nil && h.expired((*ready)[0]): // it is among the oldest; the others are caught as they fail
		return ready.pop(), expire
	}
	return nil, send
}

func (h *hold) expired(e *entry) bool {
	return h.maxAge > 0 && time.Since(time.Unix(0, e.at)) > h.maxAge
}

func (h *hold) start(e *entry, t task) {
	from, ok := h.load(e)
	if !ok {
		h.mu.Lock()
		delete(h.out, e)
		h.mu.Unlock()
		h.leave(e)
		return
	}
	it := &delivery.Item{Held: true, Ordered: e.key != 0, Standing: e.standing, OnFilterError: h.relay.OnFilterError(from.Route)}
	h.mu.Lock()
	it.Followed = h.queue.isFollowed(e)
	h.mu.Unlock()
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
	verdict := delivery.Wait
	if t != expire {
		h.mu.Lock()
		blocking := e.key != 0 && len(h.queue.ready) == 0 && len(h.out) == 1
		h.mu.Unlock()
		verdict = h.review(it, blocking)
	}
	h.mu.Lock()
	e.standing, h.unproven = it.Standing, false
	if verdict != delivery.Over && t != expire {
		if e.tries > 0 && t == probe { // one that has failed before says little about the destination
			h.failures = max(h.failures-1, 0)
		}
		h.failed(it, verdict, t == probe)
	}
	switch {
	case it.Hop.Outcome == delivery.Cancelled: // it stays for the next start
	case it.Hop.Outcome.Succeeded():
		delete(h.out, e)
		h.remove(e)
	case verdict != delivery.Over && !h.expired(e):
		h.retry(e, probeWait, probeLimit)
	default:
		if verdict != delivery.Over {
			it.Hop.Err = fmt.Errorf("held for longer than max_age (%v): %w", h.maxAge, it.Hop.Err)
		}
		delete(h.out, e)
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
