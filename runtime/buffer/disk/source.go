package disk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A message that failed is run again after a backoff between these.
const (
	rerunWait  = 5 * time.Second
	rerunLimit = time.Minute
)

// parkedWait is how often the destinations of parked messages are looked at.
const parkedWait = 20 * time.Millisecond

var acceptance = driver.Outcome{Status: driver.Delivered, Accepted: true}

// A source writes the messages of one source, and feeds them to its routes.
type source struct {
	*buffer
	settings settings.Source
	queue    *queue
	routes   intake.Func
	parked   map[string]*lot // by what they wait for; the feeder's alone

	received, backpressure metric.Counter
}

// A lot is messages that wait on disk because a destination has its share of memory.
type lot struct {
	entries fifo
	eased   func() bool
}

func (b *buffer) Stage(s settings.Source) intake.Stage {
	return &source{buffer: b, settings: s, queue: b.queue(spool.Queued(s.Name)), parked: map[string]*lot{}}
}

func (s *source) Wrap(h *driver.Host, next intake.Func) intake.Func {
	s.routes, s.queue.feed = next, s.feed
	s.received, s.backpressure = h.Metrics.Counter(metric.Received, h.Name), h.Metrics.Counter(metric.Backpressure, h.Name)
	return s.take
}

func (s *source) take(ctx context.Context, o intake.Offer) error {
	m := o.Message
	encoded, err := message.AppendRecord(make([]byte, 0, m.Size()+512), m)
	if err != nil {
		s.unwritten(m, o.Ack, err)
		return nil
	}
	r := &spool.Record{Key: intake.KeyOf(m, s.settings.Ordering), InOrder: o.InOrder, Message: encoded}
	e, ack := &entry{message: m}, o.Ack
	if s.settings.Ack != "accepted" {
		e.waiter = ack
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.awaitRoom(ctx, o, int64(r.Size())); err != nil {
		return err
	}
	s.put(s.queue, e, r, func(err error) {
		if err != nil {
			s.unwritten(m, ack, err)
			return
		}
		s.received.Add(1)
		if stored, ok := ack.(driver.StoredAck); ok {
			stored.Stored()
		}
		if ack != nil && s.settings.Ack == "accepted" {
			ack.Settle(acceptance)
		}
	})
	return nil
}

// unwritten gives a message back to its sender, or to the dead-letter queue if it has none.
func (s *source) unwritten(m *message.Message, ack driver.Ack, err error) {
	if ack != nil && ack.Settle(driver.Outcome{Status: driver.Failed, Err: errors.New("the buffer cannot be written")}) {
		return
	}
	if kept := s.relay.Bury("", delivery.Item{Hop: delivery.Hop{Err: err}}, delivery.Provenance{Message: m}); kept != nil {
		s.host.Fail(fmt.Errorf("message %s is lost: %w; no dead letter was stored: %w", m.ID(), err, kept))
	}
}

// awaitRoom holds the lock, except while it waits.
func (s *source) awaitRoom(ctx context.Context, o intake.Offer, size int64) error {
	// Once feeding has ended no room is made, and what has been read must go somewhere.
	for counted := false; (!o.Patient || s.feeding.Err() == nil) && s.isFull(o.Message, size); counted = true {
		if !counted {
			s.backpressure.Add(1)
		}
		if !o.Patient {
			return driver.ErrBusy
		}
		// A destination can recover with no commit to show for it.
		if err := s.waitUpTo(ctx, 100*time.Millisecond); err != nil && ctx.Err() != nil {
			return err
		}
	}
	for len(s.next.puts) >= maxPending || s.next.putBytes >= maxPendingBytes {
		if err := s.waitUpTo(ctx, pendingWait); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && !o.Patient {
			return driver.ErrBusy
		}
	}
	return nil
}

func (s *source) waitUpTo(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.wait(ctx)
}

// isFull keeps the second half of the buffer for messages whose destinations
// are answering. It lets go of the lock to find out where m would go.
func (s *source) isFull(m *message.Message, size int64) bool {
	limits := &s.buffer.settings
	within := func(share int) (count, bytes bool) {
		return share*(s.queued+1) <= limits.Size, int64(share)*(s.bytes+size) <= int64(limits.MaxBytes)
	}
	if count, bytes := within(2); s.bytes > 0 && (!count || !bytes) {
		s.mu.Unlock()
		stalls := s.relay.Stalls(m, func(to string) bool { return !bytes && s.holds[to] != nil && s.holds[to].to.InOutage() })
		if s.mu.Lock(); stalls {
			return true
		}
	}
	count, bytes := within(1)
	return s.bytes > 0 && (!count || !bytes)
}

// feed takes turns between new messages and each lot.
func (s *source) feed() {
	defer s.dismiss()
	for s.feeding.Err() == nil {
		s.mu.Lock()
		e := s.queue.ready.pop()
		s.mu.Unlock()
		busy := e != nil
		if busy {
			s.offer(e, false)
		}
		for name, l := range s.parked {
			if len(l.entries) == 0 {
				delete(s.parked, name)
			} else if l.eased() {
				s.offer(l.entries.pop(), true)
				busy = true
			}
		}
		if !busy && len(s.parked) > 0 {
			s.queue.await(s.feeding, time.After(parkedWait))
		} else if !busy {
			s.queue.await(s.feeding, nil)
		}
	}
}

func (s *source) offer(e *entry, wasParked bool) {
	s.mu.Lock()
	m, followed := e.message, s.queue.isFollowed(e)
	if e.message = nil; m != nil {
		s.cached -= int64(e.size)
	}
	s.mu.Unlock()
	r := &run{s, e}
	if m == nil {
		from, ok := s.load(e)
		if m = from.Message; !ok {
			r.answer(driver.Outcome{Status: driver.Failed, Err: spool.ErrUnreadable})
			return
		}
	}
	patience := delivery.KeptBySource
	if s.settings.Respond != nil {
		patience = delivery.NoWait
	}
	for {
		err := s.routes(s.feeding, intake.Offer{Message: m, Ack: r, Patient: true, Patience: patience, InOrder: e.inOrder, Key: e.key, Followed: followed, Progress: r})
		stalled, _ := errors.AsType[*intake.Stalled](err)
		switch {
		case err == nil:
			return
		case s.feeding.Err() != nil:
			r.answer(acceptance)
			return
		case !e.inOrder:
			s.park(e, stalled, wasParked)
			return
		}
		for !stalled.Eased() && backoff.Sleep(s.feeding, parkedWait) == nil { //nolint:revive // nothing may overtake it
		}
	}
}

func (s *source) park(e *entry, stalled *intake.Stalled, again bool) {
	l := s.parked[stalled.Name]
	if l == nil {
		l = new(lot)
		s.parked[stalled.Name] = l
	}
	if l.eased = stalled.Eased; again {
		l.entries = slices.Insert(l.entries, 0, e)
	} else {
		l.entries = append(l.entries, e)
	}
}

// dismiss tells the senders of messages that will not be started that those are safe.
func (s *source) dismiss() {
	s.mu.Lock()
	entries := slices.Clone(s.queue.ready)
	for _, waiting := range s.queue.keys {
		entries = append(entries, waiting...)
	}
	s.mu.Unlock()
	for _, l := range s.parked {
		entries = append(entries, l.entries...)
	}
	for _, e := range entries {
		(&run{s, e}).answer(acceptance)
	}
}

// A run is an entry on its way through the routes: its ack, and its progress.
type run struct {
	source *source
	entry  *entry
}

func (r *run) Settle(o driver.Outcome) bool {
	s := r.source
	s.mu.Lock()
	if o.Status == driver.Failed {
		s.retry(r.entry, rerunWait, rerunLimit)
		o = acceptance // if its sender tried again as well, there would be two
	} else {
		s.remove(r.entry)
	}
	s.mu.Unlock()
	r.answer(o)
	return true
}

func (r *run) answer(o driver.Outcome) {
	r.source.mu.Lock()
	waiter := r.entry.waiter
	r.entry.waiter = nil
	r.source.mu.Unlock()
	if waiter != nil {
		waiter.Settle(o)
	}
}

func (r *run) Done(route, destination string) bool {
	r.source.mu.Lock()
	defer r.source.mu.Unlock()
	return slices.Contains(r.entry.marks, spool.Mark{Route: route, Destination: destination})
}

func (r *run) Mark(route, destination string) {
	s, m := r.source, spool.Mark{Route: route, Destination: destination}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.entry.marks, s.next.marks = append(r.entry.marks, m), append(s.next.marks, mark{r.entry, m})
	s.work.Ring()
}
