package relay

import (
	"context"
	"errors"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/wake"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var errBacklog = errors.New("its backlog fills half the buffer")

// A buffer bounds the jobs in flight, in number and in bytes. It only counts:
// the messages themselves wait at their destinations.
type buffer struct {
	maxJobs  int
	maxBytes int64

	mu       sync.Mutex // never held while logging, which can block: shutdown needs it
	jobs     int
	bytes    int64
	reserved int64                   // for bodies still being read
	loads    map[*delivery.Load]bool // every one that has held anything
	freed    wake.Broadcast
}

func newBuffer(s settings.Buffer) *buffer {
	return &buffer{maxJobs: s.Size, maxBytes: int64(s.MaxBytes), loads: map[*delivery.Load]bool{}}
}

// admit counts j in if there is room, or if forced. Otherwise it returns a
// channel that closes when there may be, and the leg that is to blame, if one is.
// An impatient sender gives up on a best-effort destination sooner. An empty
// buffer has room for anything.
func (b *buffer) admit(j *job, patient, forced bool) (freed <-chan struct{}, stalled *leg) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.jobs > 0 && !forced {
		full := b.jobs >= b.maxJobs || b.bytes+j.size > b.maxBytes
		if stalled = b.overShare(j, patient, !full); full || stalled != nil {
			return b.freed.Next(), stalled
		}
	}
	b.jobs++
	b.bytes += j.size
	b.count(j.legs)
	return nil, nil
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

// overShare keeps destinations that are not answering to half of the buffer, so
// that the others go on. It returns a leg of j that must wait for that. If there
// is none, it may shed the best-effort legs that would exceed it.
func (b *buffer) overShare(j *job, patient, shed bool) *leg {
	if b.inHalf(b.jobs+1, b.bytes+j.size) {
		return nil
	}
	for i := range j.legs { // what comes from disk can wait there for a slow one too
		l := &j.legs[i]
		if load := l.load(); j.progress != nil && l.required() && load != nil && load.Messages > 0 && !b.inHalf(load.Messages+1, load.Bytes+l.size) {
			return l
		}
	}
	if messages, bytes := b.stuck(); messages == 0 || b.inHalf(messages+1, bytes+j.size) {
		return nil
	}
	for i := range j.legs {
		if l := &j.legs[i]; isStuck(l.load()) && (l.required() || patient && !l.to.Failing()) {
			return l
		}
	}
	for i := range j.legs {
		if l := &j.legs[i]; shed && isStuck(l.load()) && !l.required() {
			l.ended, l.shed = true, true
			l.Hop = delivery.Hop{Destination: l.to.Name, Outcome: delivery.Cancelled, Err: errBacklog}
		}
	}
	return nil
}

func (b *buffer) inHalf(jobs int, bytes int64) bool {
	return 2*jobs <= b.maxJobs && 2*bytes <= b.maxBytes
}

// isStuck lets one message through to any destination, or it could never show that it answers.
func isStuck(load *delivery.Load) bool { return load != nil && load.Messages > 0 && !load.Answering() }

// stuck returns what waits for destinations that are not answering.
func (b *buffer) stuck() (messages int, bytes int64) {
	for load := range b.loads {
		if isStuck(load) {
			messages, bytes = messages+load.Messages, bytes+load.Bytes
		}
	}
	return messages, bytes
}

// eased returns a function that reports whether load has shrunk or is answering
// again, or whether others that are not answering have left it more room.
func (b *buffer) eased(load *delivery.Load) func() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	before, wasStuck := load.Messages, isStuck(load)
	stuckBefore, _ := b.stuck()
	return func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		if load.Messages < before || load.Messages == 0 || wasStuck && !isStuck(load) {
			return true
		}
		stuck, _ := b.stuck()
		return wasStuck && stuck < stuckBefore
	}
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
	b.freed.Wake()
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
		freed := b.freed.Next()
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
	b.freed.Wake()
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
		freed := b.freed.Next()
		b.mu.Unlock()
		<-freed
		b.mu.Lock()
	}
}
