package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

const (
	// diskMemoryBytes bounds, beside a disk buffer, the messages that pass it by and the bodies being read.
	diskMemoryBytes = 24 << 20
	// maxPendingBytes may wait to be written. A caller waits up to pendingWait to add to that.
	maxPendingBytes = 8 << 20
	pendingWait     = 5 * time.Second
)

var errBacklog = errors.New("its backlog fills half the buffer")

// An amount is a part of the buffer.
type amount struct{ messages, bytes int64 }

func (a amount) plus(b amount) amount  { return amount{a.messages + b.messages, a.bytes + b.bytes} }
func (a amount) minus(b amount) amount { return amount{a.messages - b.messages, a.bytes - b.bytes} }
func (a amount) part(n int) amount     { return amount{a.messages / int64(n), a.bytes / int64(n)} }
func (a amount) fits(limit amount) bool {
	return a.messages <= limit.messages && a.bytes <= limit.bytes
}

// A buffer bounds the messages that are in flight, in number and in bytes. It
// only counts: their deliveries wait in their queues.
//
// Its first half is for anybody. Queues that are not answering get none of the
// second half, in which each source and each destination has a share kept for it.
type buffer struct {
	relay *relay
	// inMemory and onDisk are the limits for the two kinds of message.
	inMemory, onDisk amount
	// picked are the queues that routes may send to.
	picked   []*queue
	hasLanes bool

	mu       sync.Mutex // never held while logging, which can block: shutdown needs it
	used     amount     // its bytes are those in memory
	reserved int64      // for bodies still being read
	freed    host.Broadcast
}

func newBuffer(r *relay) *buffer {
	s := r.config.Buffer.WithDefaults()
	limit := amount{int64(s.Size), int64(s.MaxBytes)}
	b := &buffer{relay: r, inMemory: limit, onDisk: limit}
	if r.config.Disk != nil {
		b.inMemory.bytes = min(limit.bytes, diskMemoryBytes)
	}
	return b
}

// admit counts f in. Unless f is impatient, it waits for room until ctx ends.
func (b *buffer) admit(ctx context.Context, f *inflight, deliveries []delivery) error {
	if f.onDisk && !b.awaitWriter(ctx, f.impatient) && !f.inOrder {
		return errors.Join(driver.ErrBusy, ctx.Err())
	}
	for first := true; ; first = false {
		// What has been read must go somewhere, and a disk that is no longer emptied makes no room.
		forced := f.forced || f.inOrder && ctx.Err() != nil || f.onDisk && !f.impatient && b.relay.isStopping.Load()
		freed := b.tryAdmit(f, deliveries, forced)
		if freed != nil && !f.impatient && f.hasKey && f.source.waiting.isFollowed(f.key) {
			freed = b.tryAdmit(f, deliveries, true) // those that fill the buffer may be waiting for its key
		}
		if freed == nil {
			return nil
		}
		if first {
			f.source.backpressure.Add(1)
		}
		if f.impatient {
			return driver.ErrBusy
		}
		select {
		case <-freed:
		case <-ctx.Done():
			if !f.inOrder {
				return ctx.Err()
			}
		}
	}
}

// awaitWriter reports whether the disk has caught up with what it was given.
func (b *buffer) awaitWriter(ctx context.Context, impatient bool) bool {
	for waited := time.Duration(0); ; waited += time.Millisecond {
		if _, pending := b.relay.disk.Bytes(); pending < maxPendingBytes {
			return true
		}
		if impatient && waited > pendingWait || backoff.Sleep(ctx, time.Millisecond) != nil {
			return false
		}
	}
}

// tryAdmit returns nil if it has counted f in, and otherwise a channel that
// closes when there may be room. An empty buffer has room for anything.
func (b *buffer) tryAdmit(f *inflight, deliveries []delivery, forced bool) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	used, limit := amount{b.used.messages + b.backlog(), b.used.bytes}, b.inMemory
	if f.onDisk {
		used.bytes, _ = b.relay.disk.Bytes()
		limit = b.onDisk
	}
	wanted := used.plus(amount{1, f.size})
	if !forced && used != (amount{}) && !wanted.fits(limit.part(2)) {
		if !wanted.fits(limit) || b.takesOthersShare(f, deliveries, limit.minus(wanted), limit) || b.feedsStuck(f, deliveries, limit) {
			return b.freed.Next()
		}
	}
	if b.hasLanes && !forced && overflowsLane(f, deliveries, limit) {
		return b.freed.Next()
	}
	if f.onDisk && !forced && b.overflowsMemory(f, deliveries) {
		return b.freed.Next()
	}
	b.count(f)
	b.countDeliveries(deliveries)
	return nil
}

// overflowsMemory is feedsStuck for the best-effort deliveries beside a disk buffer, which have no records.
func (b *buffer) overflowsMemory(f *inflight, deliveries []delivery) bool {
	return shedOrWait(f, deliveries, func(d *delivery) bool {
		return d.takesRoom() && !d.required() && d.to.load.bytes > 0 && d.to.load.bytes+d.size > b.inMemory.bytes/2
	})
}

// backlog returns how many messages wait on disk alone, and count toward the size. A message may be in several queues.
func (b *buffer) backlog() (most int64) {
	if b.relay.disk == nil {
		return 0
	}
	for _, q := range b.relay.queues {
		if q.countsBacklog() {
			most = max(most, q.disk.detached.Load())
		}
	}
	return most
}

// loadOf returns what q holds of the buffer in which f would be.
func loadOf(q *queue, f *inflight) amount {
	load := q.load
	if q.countsBacklog() {
		load.messages += q.disk.detached.Load()
	}
	if f.onDisk && q.disk.log != nil {
		load.bytes = q.disk.log.Bytes()
	}
	return load
}

// takesOthersShare reports whether f would leave too little room for the shares of other sources or destinations.
func (b *buffer) takesOthersShare(f *inflight, deliveries []delivery, left, limit amount) bool {
	// exceeds reports whether one party, with its load, needs more than its share of what the others leave.
	exceeds := func(own amount, parties int, loadOfOther func(int) (amount, bool)) bool {
		share := limit.part(2 * parties)
		var kept amount
		for i := range parties {
			if load, isOther := loadOfOther(i); isOther {
				kept = kept.plus(amount{max(share.messages-load.messages, 0), max(share.bytes-load.bytes, 0)})
			}
		}
		return own.messages >= max(share.messages, 1) && left.messages < kept.messages || own.bytes >= max(share.bytes, 1) && left.bytes < kept.bytes
	}
	sources := b.relay.sources
	if exceeds(f.source.load, len(sources), func(i int) (amount, bool) { return sources[i].load, sources[i] != f.source }) {
		return true
	}
	for i := range deliveries {
		d := &deliveries[i]
		other := func(i int) (amount, bool) { return loadOf(b.picked[i], f), b.picked[i] != d.to.whole() }
		if d.takesRoom() && d.required() && len(b.picked) > 0 && exceeds(loadOf(d.to.whole(), f), len(b.picked), other) {
			return true
		}
	}
	return false
}

// feedsStuck reports whether f must wait because the queues that are not answering
// have their half. If not, it sheds the best-effort deliveries that would exceed
// that. An impatient sender gives up on a best-effort destination sooner.
func (b *buffer) feedsStuck(f *inflight, deliveries []delivery, limit amount) bool {
	stuck, half := amount{1, f.size}, limit.part(2)
	for _, q := range b.relay.queues {
		if !q.isAnswering() {
			stuck = stuck.plus(loadOf(q, f))
		}
	}
	// A queue that holds nothing always gets one more, or it could never show that it answers.
	isOver := func(d *delivery) bool {
		if !d.takesRoom() || d.to.isAnswering() {
			return false
		}
		load := loadOf(d.to, f)
		return load.messages > 0 && stuck.messages > half.messages || load.bytes > 0 && stuck.bytes > half.bytes
	}
	return shedOrWait(f, deliveries, isOver)
}

// shedOrWait reports whether f must wait for a delivery that is over a bound. If not, it drops those that are.
func shedOrWait(f *inflight, deliveries []delivery, isOver func(*delivery) bool) bool {
	for i := range deliveries {
		if d := &deliveries[i]; isOver(d) && (d.required() || !f.impatient && !d.to.sender.Failing()) {
			return true
		}
	}
	for i := range deliveries {
		if d := &deliveries[i]; isOver(d) {
			d.over = true
			d.Hop = send.Hop{Destination: d.to.name, Outcome: send.Cancelled, Err: errBacklog}
		}
	}
	return false
}

// isAnswering is false for a source's queue, where messages wait for others.
func (q *queue) isAnswering() bool { return q.sender != nil && q.sender.Answering() }

func (d *delivery) takesRoom() bool { return d.to != nil && !d.over && !d.isShadow }

// memory returns what f holds of the buffer. The bytes of a message on disk are counted there.
func (f *inflight) memory() amount {
	switch {
	case f.isBacklog:
		return amount{}
	case f.onDisk:
		return amount{messages: 1}
	}
	return amount{1, f.size}
}

func (b *buffer) count(f *inflight) {
	f.counted = true
	b.used = b.used.plus(f.memory())
	f.source.load = f.source.load.plus(f.memory())
}

func (b *buffer) countDeliveries(deliveries []delivery) {
	for i := range deliveries {
		if d := &deliveries[i]; d.takesRoom() {
			d.countedIn, d.countedBytes = d.to, d.size
			d.to.addLoad(amount{1, d.size})
		}
	}
}

func (q *queue) addLoad(a amount) {
	q.load = q.load.plus(a)
	if q.lane != nil {
		q.whole().addLoad(a)
	}
}

// force counts in a message that comes from disk.
func (b *buffer) force(f *inflight) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count(f)
}

// extend counts in the deliveries that a message in the buffer has gained.
func (b *buffer) extend(deliveries []delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.countDeliveries(deliveries)
}

// release counts out a delivery that is over, if any, and with last set, its message.
func (b *buffer) release(f *inflight, d *delivery, last bool) {
	if !last && (d == nil || d.countedIn == nil) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if d != nil && d.countedIn != nil {
		d.countedIn.addLoad(amount{-1, -d.countedBytes})
	}
	if last {
		b.used = b.used.minus(f.memory())
		f.source.load = f.source.load.minus(f.memory())
	}
	b.freed.Wake()
}

// wake is for when room may have been made on disk.
func (b *buffer) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.freed.Wake()
}

// reserve waits until a body of n bytes fits beside the messages in memory and the other bodies.
func (b *buffer) reserve(ctx context.Context, n int64) (release func(), err error) {
	for {
		b.mu.Lock()
		if used := b.used.bytes + b.reserved; used == 0 || used+n <= b.inMemory.bytes {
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

// depth returns the number of messages that count toward the size.
func (b *buffer) depth() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used.messages + b.backlog()
}

// notePicked is told of each queue that a route may send to.
func (b *buffer) notePicked(q *queue) {
	if !slices.Contains(b.picked, q) {
		b.picked = append(b.picked, q)
	}
}
