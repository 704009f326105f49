package relay

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// What one queue has in memory of the deliveries that are on disk.
const (
	maxCachedBytes  = 8 << 20 // of messages that wait, and need not be read back
	maxSendingBytes = 8 << 20
	// horizon is how long before it is due a delivery is taken into memory.
	horizon = int64(time.Minute)
	// longWait is from when a delivery waits without its sender.
	longWait = time.Second
)

// A queue has up to window stored deliveries in memory, and takes more by refillSize. Tests make both small.
var window, refillSize = 4096, 256

// limits returns how many stored deliveries q has in memory, how many it takes at once, and how many bytes of their messages it keeps.
func (q *queue) limits() (inMemory, refill int, cached int64) {
	if l := q.lane; l != nil {
		return 3 * l.concurrency, l.concurrency, laneCachedBytes
	}
	return window, refillSize, maxCachedBytes
}

// diskState is what a queue adds with a disk buffer. Each required delivery then
// has a record. The oldest are in memory too, and the rest are taken from the log as room is made.
//
// A delivery that will wait long is detached from its message, which can then be acked.
type diskState struct {
	log segment.Log // nil if the buffer is in memory
	// holds says that it detaches its deliveries in an outage, and explicitHold that the spec asks for that.
	holds, explicitHold bool
	maxAge              time.Duration
	// longBacklog is how many deliveries a rate limit lets through in a long wait, or 0.
	longBacklog int

	detached atomic.Int64
	// holding lasts from an outage until all that it detached is finished.
	holding atomic.Bool

	inMemory     int // expected or in the queue
	expected     int // being written, to be pushed
	spilling     int // being written, to be taken from the log
	cachedBytes  int64
	sendingBytes int64
}

// stored is what the disk buffer knows of a delivery.
type stored struct {
	position  segment.Position // unset unless it has a record, and is in memory
	storedDue int64
	order     segment.Order
	spills    bool // its record is left for its queue to take
	cached    bool
	detached  bool
	handover  *handover
	retries   int            // after its end could not be recorded, or its route could not be resumed
	done      []segment.Mark // the deliveries that an imported message no longer owes
}

// useLog gives the queue its records.
func (q *queue) useLog(log segment.Log) {
	q.disk.log = log
	q.disk.detached.Store(int64(log.Len()))
	q.disk.holding.Store(q.disk.holds && log.Len() > 0)
}

// countsBacklog reports whether detached deliveries count toward the buffer's size. Those that wait for a reason do not.
func (q *queue) countsBacklog() bool {
	return !q.disk.holding.Load() && q.dueAt == nil && q.disk.longBacklog == 0
}

// isBehind reports whether the log has deliveries that should be in memory.
func (q *queue) isBehind(t int64) bool {
	return q.disk.log != nil && (q.disk.spilling > 0 || q.disk.log.NextDue() <= t+horizon/2)
}

// expect decides whether d, which is about to be written, will stay in memory.
func (q *queue) expect(d *delivery, t int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// One that is left in the log lets go of its source's key. The buffer bounds those that hold one.
	keepsKey := d.holdsKey && d.parent.hasKey && q.countsBacklog()
	window, _, _ := q.limits()
	d.spills = d.isFarOff(t) || q.disk.inMemory >= window && !keepsKey || q.isBehind(t)
	if !d.spills {
		q.disk.inMemory++
		q.disk.expected++
	} else if !d.isFarOff(t) {
		q.disk.spilling++
	}
}

func (d *delivery) isFarOff(t int64) bool { return d.key == 0 && d.due > t+horizon }

// unexpect follows expect for a delivery that will not be pushed, and was stored at t.
func (q *queue) unexpect(d *delivery, t int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !d.spills {
		q.disk.inMemory--
		q.disk.expected--
	} else if !d.isFarOff(t) {
		q.disk.spilling--
	}
	q.advance(now())
}

// mayRefill is false while a delivery is expected, since those in the log came after it.
func (q *queue) mayRefill() bool {
	s := &q.disk
	window, refillSize, _ := q.limits()
	return s.log != nil && q.lanes == nil && s.expected == 0 && s.inMemory+refillSize <= window && q.relay.isFeeding()
}

func (q *queue) nextRefillAt(t int64) int64 {
	if !q.mayRefill() {
		return never
	}
	if due := q.disk.log.NextDue(); due != segment.Never {
		return max(due-horizon/2, t)
	}
	return never
}

// refill takes the next deliveries from the log.
func (q *queue) refill(t int64) {
	if q.nextRefillAt(t) > t {
		return
	}
	_, refillSize, _ := q.limits()
	for _, d := range q.take(refillSize, t) {
		q.insert(d, t)
	}
}

// take returns up to limit deliveries from the log, without their messages.
func (q *queue) take(limit int, t int64) []*delivery {
	entries, err := q.disk.log.Take(limit, t+horizon)
	if err != nil {
		q.relay.Fail(q.relay.explainDisk(err))
	}
	q.disk.inMemory += len(entries)
	q.relay.active.Add(int64(len(entries)))
	deliveries := make([]*delivery, len(entries))
	for i, e := range entries {
		d := &delivery{route: &route{}, to: q, work: q.relay.Work, patience: keptBySource, key: e.Key}
		d.Ordered, d.order, d.detached, d.position = e.Key != 0, e.Order, true, e.Position
		d.since, d.due, d.storedDue = e.At, e.Due, e.Due
		deliveries[i] = d
	}
	return deliveries
}

// keep decides what memory holds of a stored delivery that begins to wait.
func (q *queue) keep(d *delivery, t int64) {
	s := &q.disk
	waitsLong := d.due > t+int64(longWait) || s.longBacklog > 0 && int(q.length.Load()) > s.longBacklog
	if q.outage.paused {
		q.beginHolding()
	}
	if waitsLong || q.outage.paused || q.lane.isStalled(t) || s.holding.Load() && s.detached.Load() > 0 {
		q.hold(d)
	}
	d.size = d.position.Size()
	if _, _, limit := q.limits(); d.Message != nil && s.cachedBytes+d.size <= limit {
		d.cached = true
		s.cachedBytes += d.size
	} else {
		d.Message, d.received = nil, nil
	}
}

// keepFailed is keep for a delivery whose round has failed.
func (q *queue) keepFailed(d *delivery, t int64) {
	if q.disk.holds {
		q.beginHolding()
		q.hold(d)
	}
	q.keep(d, t)
}

func (q *queue) beginHolding() {
	if !q.disk.holding.Swap(true) {
		q.relay.buffer.wake() // its backlog no longer counts toward the size
	}
}

func (q *queue) uncache(d *delivery) {
	if d.cached {
		d.cached = false
		q.disk.cachedBytes -= d.size
	}
}

// hold detaches d, unless its caller wants a reply.
func (q *queue) hold(d *delivery) {
	if d.parent == nil || d.patience == noWait {
		return
	}
	standIn := d.detach(q.relay)
	standIn.Hop = send.Hop{Destination: q.name, Outcome: send.Held}
	standIn.Earlier = nil
	q.leaving.push(standIn)
}

// holdAll detaches the deliveries that an outage finds in the queue.
func (q *queue) holdAll() {
	if !q.disk.holds && (!q.outage.paused || q.disk.log == nil) {
		return
	}
	q.beginHolding()
	lists := []*fifo{&q.ready}
	for _, k := range q.keys {
		lists = append(lists, &k.waiting)
	}
	for _, list := range lists {
		for d := range list.all() {
			if d.position.IsSet() {
				q.hold(d)
			}
		}
	}
}

// detach returns a copy of d to be finished in its place, so that its message need not wait for it.
func (d *delivery) detach(r *relay) (standIn *delivery) {
	standIn = new(*d)
	standIn.queued = queued{size: d.size}
	standIn.stored = stored{}
	standIn.deadLetterState = deadLetterState{}
	standIn.Standing = nil
	if standIn.Message != nil {
		standIn.Message = standIn.Message.Clone()
	}
	r.active.Add(1)
	d.parent, d.countedIn, d.report, d.records, d.work = nil, nil, nil, nil, r.Work
	if !d.detached {
		d.detached = true
		d.to.disk.detached.Add(1)
	}
	return standIn
}

// isBackedByDisk reports whether d would come back at the next start.
func (d *delivery) isBackedByDisk() bool {
	return d.position.IsSet() || d.handover != nil && d.handover.from != nil
}

// leaveOnDisk makes d's outcome that it waits for the next start.
func (d *delivery) leaveOnDisk() {
	d.Hop.Outcome = send.Held
	d.Hop.Err = nil
	d.fault = nil
	d.deadLetterState = deadLetterState{}
}

// forget takes a stored delivery out of memory, and reports whether its record is finished.
func (q *queue) forget(d *delivery) (finished bool) {
	finished = d.Hop.Outcome != send.Held
	if finished {
		q.disk.log.Finish(d.position)
	}
	if finished && d.detached {
		if q.disk.detached.Add(-1) == 0 {
			q.disk.holding.Store(false)
		}
		q.relay.buffer.wake()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.uncache(d)
	q.disk.inMemory--
	if window, refillSize, _ := q.limits(); q.disk.inMemory+refillSize == window || q.disk.inMemory == 0 {
		q.advance(now())
	}
	return finished
}

// prepare reports whether d can be sent. If not, it has an outcome.
func (q *queue) prepare(d *delivery) bool {
	if d.Message != nil {
		return true
	}
	if !q.read(d) {
		return false
	}
	if d.received == nil || q.sender == nil {
		return true
	}
	err := d.route.resume(d.work, d)
	switch {
	case err == nil:
		return true
	case errors.Is(err, transform.ErrDrop):
		d.Hop = send.Hop{Destination: q.name, Outcome: send.Filtered}
	case d.work.Err() != nil:
		q.abandon(d, send.Cancelled)
	default:
		q.sender.FailStep(&d.Item, err)
	}
	d.Message = nil // so that another round starts again from its record
	return false
}

// read gives d its message from disk. A record that fails its checksum is set
// aside. Any other fault stops the relay, and the record stays.
func (q *queue) read(d *delivery) bool {
	record, err := q.disk.log.Read(d.position)
	if err == nil {
		d.Message, err = message.ParseRecord(record.Payload)
	}
	if errors.Is(err, segment.ErrUnreadable) {
		d.Hop = send.Hop{Destination: q.name, Outcome: send.Filtered}
		return false
	}
	if err != nil {
		q.relay.Fail(q.relay.explainDisk(fmt.Errorf("%s: %w", q.name, err)))
		d.leaveOnDisk()
		return false
	}
	d.route, d.done = q.relay.routeNamed(record.Route), record.Done
	d.OnFilterError = d.route.onFilterError
	if record.BeforeSecrets {
		d.received = d.Message
	}
	if j := q.relay.journal; j != nil {
		j.resume(d)
	}
	return true
}

// retryLater puts back a delivery that is backed by the disk, and whose end could not be recorded.
func (q *queue) retryLater(d *delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := now()
	d.patience = keptBySource
	if d.position.IsSet() {
		q.hold(d)
		d.Message, d.received = nil, nil
	}
	d.retries++
	d.due, d.pausing, d.expires = t+int64(retryPause(d.retries)), true, 0
	d.Hop = send.Hop{}
	d.routed = nil
	d.fault = nil
	d.deadLetterState = deadLetterState{}
	q.schedule(d, t)
	q.advance(t)
}
