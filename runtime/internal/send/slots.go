package send

import (
	"container/list"
	"context"
	"sync"
)

// slots bounds a destination's sends in flight. A round gives its slot up while
// it backs off, and those that have begun go ahead of those that have not.
type slots struct {
	mu     sync.Mutex
	free   int
	parked list.List // of chan struct{}
	wanted func()    // hears when a slot is next free
}

// Reserve gives p a slot before its round begins. If there is none, it reports
// false, and has freed called once when there is.
func (d *Destination) Reserve(p *Round, freed func()) bool {
	s := d.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 {
		s.wanted = freed
		return false
	}
	s.free--
	p.slot = s
	return true
}

// Release gives back the slot of a round that will not take place.
func (p *Round) Release() { p.releaseSlot() }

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
	var wanted func()
	if s.parked.Len() > 0 {
		close(s.parked.Remove(s.parked.Front()).(chan struct{}))
	} else {
		s.free++
		wanted, s.wanted = s.wanted, nil
	}
	s.mu.Unlock()
	if wanted != nil {
		wanted()
	}
}

// takeSlot leaves p holding a slot of s, unless ctx ends first.
func (p *Round) takeSlot(ctx context.Context, s *slots) {
	if p.slot == s {
		return
	}
	p.releaseSlot()
	if s.take(ctx) {
		p.slot = s
	}
}

func (p *Round) releaseSlot() {
	if p.slot != nil {
		p.slot.release()
		p.slot = nil
	}
}
