// Package ordering keeps the order of the messages of one key, for a relay whose
// buffer is in memory. The disk buffer keeps order itself.
//
// The stage holds a key until its message has an outcome at every destination.
// The feature keeps only the order at one destination, and so lets a busy key share batches.
package ordering

import (
	"context"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/wake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// failurePause is the wait before a leased message that has failed is offered again.
const failurePause = time.Second

// New returns the stage for a source with the key ordering.
func New(s settings.Ordering, buffer settings.Buffer) intake.Stage { return newStage(&s, buffer) }

// BeforeRoutes returns the stage for a broker's own keys.
func BeforeRoutes(buffer settings.Buffer) intake.Stage { return newStage(nil, buffer) }

func newStage(s *settings.Ordering, buffer settings.Buffer) *stage {
	return &stage{settings: s, limits: buffer.WithDefaults(), keys: map[uint64][]intake.Offer{}}
}

type stage struct {
	settings     *settings.Ordering
	limits       settings.Buffer
	host         *driver.Host
	next         intake.Func
	backpressure metric.Counter
	active       sync.WaitGroup // keys

	mu      sync.Mutex
	keys    map[uint64][]intake.Offer // for each that is held, those that wait
	waiting int
	bytes   int64
	freed   wake.Broadcast
}

func (s *stage) Wrap(h *driver.Host, next intake.Func) intake.Func {
	s.host, s.next, s.backpressure = h, next, h.Metrics.Counter(metric.Backpressure, h.Name)
	h.OnDrain(s.active.Wait)
	return s.take
}

func (s *stage) take(ctx context.Context, o intake.Offer) error {
	if o.Key = intake.KeyOf(o.Message, s.settings); o.Key == 0 {
		return s.next(ctx, o)
	}
	o.Ack = &holder{s, o}
	for refused := false; ; refused = true {
		first, freed := s.join(o)
		if first {
			err := s.next(ctx, o)
			if err != nil {
				s.pass(o.Key)
			}
			return err
		}
		if freed == nil {
			return nil
		}
		if !refused {
			s.backpressure.Add(1)
		}
		if !o.Patient {
			return driver.ErrBusy
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// join takes o's key, or puts o in its queue, or returns when there may be room in that.
func (s *stage) join(o intake.Offer) (first bool, freed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue, held := s.keys[o.Key]
	size := o.Message.Size()
	switch {
	case !held:
		s.keys[o.Key] = nil
		s.active.Add(1)
		return true, nil
	case s.waiting >= s.limits.Size || s.waiting > 0 && s.bytes+size > int64(s.limits.MaxBytes)/2:
		return false, s.freed.Next()
	}
	s.keys[o.Key], s.waiting, s.bytes = append(queue, o), s.waiting+1, s.bytes+size
	return false, nil
}

// pass gives a key to the next message that waits for it, or frees it.
func (s *stage) pass(key uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.freed.Wake()
	queue := s.keys[key]
	if len(queue) == 0 {
		delete(s.keys, key)
		s.active.Done()
		return
	}
	o := queue[0]
	queue[0], s.keys[key] = intake.Offer{}, queue[1:]
	s.waiting, s.bytes, o.Admitted = s.waiting-1, s.bytes-o.Message.Size(), true
	o.Followed = len(queue) > 1
	workers.Go(func() { _ = s.next(s.host.Work, o) }) // what is admitted is never refused
}

// turnBack cancels the messages that wait behind one that has gone back to its
// source as the relay stops. They would overtake it.
func (s *stage) turnBack(key uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, o := range s.keys[key] {
		if o.Patience == delivery.KeptBySource {
			s.keys[key][i].Work = s.host.Stopping
		}
	}
}

// A holder is the ack of the message that has a key.
type holder struct {
	stage *stage
	offer intake.Offer // with the source's own ack
}

func (h *holder) Settle(outcome driver.Outcome) bool {
	s, o := h.stage, h.offer
	// A log would only offer it again, behind the messages that wait for its key.
	if outcome.Status == driver.Failed && o.Work != nil && o.Work.Err() == nil && s.host.Stopping.Err() == nil {
		o.Ack, o.Admitted = h, true
		time.AfterFunc(failurePause, func() { _ = s.next(s.host.Work, o) })
		return true
	}
	if outcome.Status == driver.Failed && s.host.Stopping.Err() != nil {
		s.turnBack(o.Key)
	}
	defer s.pass(o.Key)
	return o.Ack != nil && o.Ack.Settle(outcome)
}
