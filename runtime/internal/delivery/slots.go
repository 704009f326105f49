package delivery

import (
	"container/list"
	"context"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
)

// slots bounds a destination's sends in flight. A delivery gives its slot up
// while it backs off, and those that have begun go ahead of those that have not.
type slots struct {
	mu      sync.Mutex
	free    int
	parked  list.List // of chan struct{}
	waiting list.List // of func()
}

// run starts task, holding a slot, as soon as one is free.
func (s *slots) run(task func()) {
	s.mu.Lock()
	if s.free == 0 {
		s.waiting.PushBack(task)
		s.mu.Unlock()
		return
	}
	s.free--
	s.mu.Unlock()
	workers.Go(task)
}

// take waits for a slot, and reports false if ctx ends first.
func (s *slots) take(ctx context.Context) bool {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return true
	}
	granted := make(chan struct{})
	place := s.parked.PushBack(granted)
	s.mu.Unlock()
	select {
	case <-granted:
		return true
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-granted:
		return true
	default:
		s.parked.Remove(place)
		return false
	}
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.parked.Len() > 0:
		close(s.parked.Remove(s.parked.Front()).(chan struct{}))
	case s.waiting.Len() > 0:
		workers.Go(s.waiting.Remove(s.waiting.Front()).(func()))
	default:
		s.free++
	}
}

// takeSlot leaves p holding a slot of s, unless ctx ends first.
func (p *Parcel) takeSlot(ctx context.Context, s *slots) {
	if p.slot == s {
		return
	}
	if p.releaseSlot(); s.take(ctx) {
		p.slot = s
	}
}

func (p *Parcel) releaseSlot() {
	if p.slot != nil {
		p.slot.release()
		p.slot = nil
	}
}
