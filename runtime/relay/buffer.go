package relay

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var errBacklog = errors.New("its backlog fills half the buffer")

// A buffer bounds the jobs in flight, in number and in bytes. It only counts:
// the messages themselves wait at their destinations.
type buffer struct {
	maxJobs  int
	maxBytes int64

	mu       sync.Mutex
	jobs     int
	bytes    int64
	reserved int64                   // for bodies still being read
	loads    map[*delivery.Load]bool // every one that has held anything
	freed    chan struct{}           // if anybody waits, closed when room is made
}

func newBuffer(s settings.Buffer) *buffer {
	return &buffer{maxJobs: s.Size, maxBytes: int64(s.MaxBytes), loads: map[*delivery.Load]bool{}}
}

// admit counts j in if there is room, or else returns a channel that closes
// when there may be. An impatient sender gives up on a best-effort destination
// sooner. An empty buffer has room for anything.
func (b *buffer) admit(j *job, patient bool) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.jobs > 0 && (b.jobs >= b.maxJobs || b.bytes+j.size > b.maxBytes || !b.shareLeft(j, patient)) {
		return b.whenFreed()
	}
	b.jobs++
	b.bytes += j.size
	b.count(j.legs)
	return nil
}

// extend counts in the legs that a job in the buffer has gained.
func (b *buffer) extend(legs []leg) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count(legs)
}

func (b *buffer) count(legs []leg) {
	for i := range legs {
		if load := legs[i].load(); load != nil {
			if load.Messages == 0 {
				b.loads[load] = true
			}
			load.Messages++
			load.Bytes += legs[i].size
		}
	}
}

// shareLeft keeps destinations that are not answering to half of the buffer,
// so that the others go on. It ends the best-effort legs of j that would exceed it.
func (b *buffer) shareLeft(j *job, patient bool) bool {
	if 2*(b.jobs+1) <= b.maxJobs && 2*(b.bytes+j.size) <= b.maxBytes {
		return true
	}
	messages, bytes := 0, int64(0)
	for load := range b.loads {
		if load.Messages > 0 && !load.Answering() {
			messages, bytes = messages+load.Messages, bytes+load.Bytes
		}
	}
	if messages == 0 || 2*(messages+1) <= b.maxJobs && 2*(bytes+j.size) <= b.maxBytes {
		return true
	}
	// One message always goes through to a destination, or it could never show that it answers.
	stalled := func(l *leg) bool { return l.load() != nil && l.load().Messages > 0 && !l.load().Answering() }
	if slices.ContainsFunc(j.legs, func(l leg) bool { return stalled(&l) && (l.required() || patient && !l.to.Failing()) }) {
		return false
	}
	for i := range j.legs {
		if l := &j.legs[i]; stalled(l) && !l.required() {
			l.ended, l.Hop = true, delivery.Hop{Destination: l.to.Name, Outcome: delivery.Cancelled, Err: errBacklog}
			l.to.drop(l.Message.ID(), errBacklog)
		}
	}
	return true
}

// release counts out a leg that has ended, if any, and with last set, its job.
func (b *buffer) release(j *job, l *leg, last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if l != nil && l.load() != nil {
		l.load().Messages--
		l.load().Bytes -= l.size
	}
	if last {
		b.jobs--
		b.bytes -= j.size
	}
	b.wake()
}

// reserve waits until a body of n bytes fits beside the jobs and the other bodies.
func (b *buffer) reserve(ctx context.Context, n int64) (release func(), err error) {
	for {
		b.mu.Lock()
		if used := b.bytes + b.reserved; used == 0 || used+n <= b.maxBytes {
			b.reserved += n
			b.mu.Unlock()
			return func() { b.unreserve(n) }, nil
		}
		freed := b.whenFreed()
		b.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *buffer) unreserve(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved -= n
	b.wake()
}

func (b *buffer) depth() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.jobs
}

func (b *buffer) awaitEmpty() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.jobs > 0 {
		freed := b.whenFreed()
		b.mu.Unlock()
		<-freed
		b.mu.Lock()
	}
}

func (b *buffer) whenFreed() <-chan struct{} {
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	return b.freed
}

func (b *buffer) wake() {
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}
