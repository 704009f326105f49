package relay

import (
	"container/heap"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// never is later than any time. A queue's times are Unix nanoseconds.
const never = math.MaxInt64

func now() int64 { return time.Now().UnixNano() }

// A queue is where deliveries wait: for their key, their time, a batch, a token,
// a free slot or the end of an outage. They wait as data, in memory or as
// records on disk. The queue has one timer, and a goroutine for each round in
// flight. The pauses between the retries of one round are spent on that goroutine.
//
// A delivery moves through it like this:
//
//	push ─▶ behind its key ─▶ later ─▶ ready ─▶ open batch ─▶ round ─▶ finish
//	                            ▲        ▲                      │
//	                            └── tried, in an outage ◀───────┘
type queue struct {
	relay *relay
	name  string
	// sender makes its rounds. A queue without one passes each delivery to handle.
	sender *send.Destination
	handle func(*delivery)
	// destination is nil for the queue of a source, a route or dead letters.
	destination *destination
	routes      bool // its messages have yet to be routed
	maxRounds   int
	// A destination with per has lanes, and nothing waits in its own queue. Each lane has a queue.
	lanes lanes
	lane  *lane

	dueAt func(*message.Message) (time.Time, error) // set if it delays
	// dueVaries says that a later message may be due earlier.
	dueVaries bool
	batching  batching
	disk      diskState

	load      amount // what it holds of the buffer, whose lock guards this
	length    atomic.Int64
	kickLater func() // kick, made once

	mu        sync.Mutex
	keys      map[uint64]*keyState
	later     schedule
	ready     fifo
	leaving   fifo // have an outcome without a round
	outage    outageState
	arrivals  uint64
	rounds    int  // in flight
	starting  bool // a goroutine is on its way to start one
	saturated bool // the sender has no free slot, and will say when it has
	// returnedToSource says that a stop has sent a delivery back to its source, which none may overtake.
	returnedToSource bool
	timer            *time.Timer
	wakeAt           int64
}

// queued is what a queue knows of a delivery.
type queued struct {
	inQueue bool
	next    *delivery
	size    int64
	arrival uint64
	// since is when it began to wait, due when it may be sent, and expires when its deadline passes.
	since, due, expires int64
	pausing             bool // it is due after a round that failed
	keepsLane           bool
}

// A keyState exists while a delivery with the key is in the queue.
type keyState struct {
	// active counts those that have passed the key. They are in one batch, or there is one.
	active  int
	waiting fifo
	// expected counts those that have a place in line, and have yet to be pushed.
	expected int
	batch    uint64 // the number of the last batch that held the key
}

func (r *relay) newQueue(name string, sender *send.Destination) *queue {
	q := r.unlistedQueue(name, sender)
	r.queues = append(r.queues, q)
	return q
}

func (r *relay) unlistedQueue(name string, sender *send.Destination) *queue {
	q := &queue{relay: r, name: name, sender: sender, maxRounds: math.MaxInt, keys: map[uint64]*keyState{}, wakeAt: never}
	q.batching.maxMessages, q.batching.number, q.outage.sweepAt = 1, 1, never
	q.kickLater = q.kick
	if sender == nil {
		q.maxRounds = 1
	} else {
		sender.OnRecovery = func() {
			r.script.forgetHeld(name)
			q.kick()
		}
	}
	return q
}

// push is the way into the queue. It does not block.
func (q *queue) push(d *delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := now()
	if d.position.IsSet() {
		q.disk.expected--
	}
	q.insert(d, t)
	q.advance(t)
}

// The methods that take the time need the lock.

func (q *queue) insert(d *delivery, t int64) {
	if q.length.Add(1) == 1 && q.lane != nil {
		q.lane.progressAt = t
	}
	q.followPause(t)
	q.arrivals++
	d.inQueue, d.arrival = true, q.arrivals
	if d.since == 0 {
		d.since = t
	}
	if d.position.IsSet() {
		q.keep(d, t)
	}
	if d.key == 0 {
		q.schedule(d, t)
		return
	}
	k := q.keyState(d.key)
	if d.parent != nil && q == d.parent.source.waiting {
		k.expected--
	}
	switch {
	case k.active == 0:
		k.active++
		q.schedule(d, t)
	case k.waiting.length > 0 || !q.joinBatch(k, d, t):
		k.waiting.push(d)
	}
}

// schedule places a delivery that has passed its key.
func (q *queue) schedule(d *delivery, t int64) {
	switch {
	case q.evicts(d, t):
	case d.due > t:
		heap.Push(&q.later, d)
	default:
		q.makeReady(d, t)
	}
}

func (q *queue) makeReady(d *delivery, t int64) {
	d.pausing = false
	if d.expires == 0 && q.sender != nil && q.sender.Deadline() > 0 && !q.outage.paused {
		d.expires = t + int64(q.sender.Deadline())
	}
	if q.outage.active {
		q.awaitProbe(d, t)
	} else {
		q.ready.push(d)
	}
}

// evicts reports whether d may not stay, and if so has it finished.
func (q *queue) evicts(d *delivery, t int64) bool {
	stopping := q.relay.isStopping.Load()
	delayed := d.due > t && !d.pausing
	hasSender := d.patience >= keptByCaller && d.patience <= keptBySource
	switch {
	case d.work.Err() != nil, stopping && (d.position.IsSet() || delayed):
		q.abandon(d, send.Cancelled)
	case stopping && hasSender && (q.outage.active || d.pausing || q.returnedToSource && d.key != 0):
		q.abandon(d, send.Cancelled)
	case d.followsReturn():
	case !q.outage.active || q.outage.paused || delayed || d.retries > 0 && d.due > t || !q.expire(d, t):
		return false
	}
	q.returnedToSource = q.returnedToSource || stopping && d.patience == keptBySource
	q.leaving.push(d)
	return true
}

// abandon gives d an outcome without a round.
func (q *queue) abandon(d *delivery, outcome send.Outcome) {
	if q.sender != nil {
		q.sender.Abandon(&d.Item, outcome)
	} else {
		d.Hop = send.Hop{Outcome: outcome, Err: errShutdown}
	}
}

// sweep evicts whatever may no longer stay. Those behind a key are looked at when their turn comes.
func (q *queue) sweep(t int64) {
	q.reopenBatch()
	evicts := func(d *delivery) bool { return q.evicts(d, t) }
	for _, waiting := range [...]*fifo{&q.outage.tried, &q.outage.impatient, &q.ready} {
		waiting.removeIf(evicts)
	}
	q.later.removeIf(evicts)
}

// advance does what the time has made possible, and sees to it that whatever else can be done will be.
func (q *queue) advance(t int64) {
	q.followOutage(t)
	q.refill(t)
	for len(q.later) > 0 && q.later[0].due <= t {
		q.makeReady(heap.Pop(&q.later).(*delivery), t)
	}
	q.fillBatch(t)

	next := q.nextRoundAt(t)
	if (next <= t || q.leaving.length > 0) && !q.starting {
		q.starting = true
		host.Go(q.work)
	}
	wakeAt := min(q.outage.sweepAt, q.nextRefillAt(t))
	if next > t {
		wakeAt = min(wakeAt, next)
	}
	if len(q.later) > 0 {
		wakeAt = min(wakeAt, q.later[0].due)
	}
	q.setTimer(wakeAt, t)
}

func (q *queue) setTimer(at, t int64) {
	if at >= q.wakeAt {
		return
	}
	wait := min(time.Duration(at-t), time.Minute) // the wall clock may be set meanwhile
	q.wakeAt = t + int64(wait)
	if q.timer == nil {
		q.timer = time.AfterFunc(wait, q.wake)
	} else {
		q.timer.Reset(wait)
	}
}

func (q *queue) keyState(key uint64) *keyState {
	k := q.keys[key]
	if k == nil {
		k = new(keyState)
		q.keys[key] = k
	}
	return k
}

// freeKey lets the next delivery pass a key, if no other is past it.
func (q *queue) freeKey(key uint64, k *keyState, t int64) {
	switch {
	case k.active > 0:
	case k.waiting.length > 0:
		k.active++
		q.schedule(k.waiting.pop(), t)
		q.advance(t)
	case k.expected == 0:
		delete(q.keys, key)
	}
}

// The methods below take the lock.

func (q *queue) wake() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wakeAt = never
	q.advance(now())
}

// kick is for when something outside the queue has changed.
func (q *queue) kick() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.saturated = false
	q.advance(now())
}

// recall is for when the relay stops, or a source no longer wants some of its messages delivered.
func (q *queue) recall() {
	q.eachLane((*queue).recall)
	q.mu.Lock()
	defer q.mu.Unlock()
	t := now()
	q.sweep(t)
	q.advance(t)
}

// close is for a queue that is empty.
func (q *queue) close() {
	q.eachLane((*queue).close)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wakeAt = math.MinInt64 // so that nothing sets the timer again
	if q.timer != nil {
		q.timer.Stop()
	}
}

// release is the way out of the queue, for a delivery that is finished.
func (q *queue) release(d *delivery) {
	if !d.inQueue {
		return
	}
	q.length.Add(-1)
	key := d.key
	if d.position.IsSet() && q.forget(d) && key != 0 {
		// After a crash it must not come again behind the next of its key.
		q.relay.active.Add(1)
		q.relay.disk.AfterFinishes(func() {
			q.releaseKey(key)
			q.relay.active.Add(-1)
		})
	} else if key != 0 {
		q.releaseKey(key)
	}
}

func (q *queue) releaseKey(key uint64) { q.passKey(key, false) }

// passKey frees a key. With returnedToSource, the message that had it has gone back to its source.
func (q *queue) passKey(key uint64, returnedToSource bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.returnedToSource = q.returnedToSource || returnedToSource && q.relay.isStopping.Load()
	k := q.keys[key]
	k.active--
	q.freeKey(key, k, now())
}

// takeKey lets a message skip a source's queue if nothing there has its key.
// Otherwise it keeps a place in line, for a push or for leaveLine.
func (q *queue) takeKey(key uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	free := q.keys[key] == nil && !q.isBehind(now()) && !q.returnedToSource
	if k := q.keyState(key); free {
		k.active++
	} else {
		k.expected++
	}
	return free
}

// forceKey takes a key that another message may have too.
func (q *queue) forceKey(key uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.keyState(key).active++
}

// isIdle reports whether nothing is in the queue, on its way there, or past one of its keys.
func (q *queue) isIdle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.keys) == 0 && q.disk.detached.Load() == 0
}

func (q *queue) leaveLine(key uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	k := q.keys[key]
	k.expected--
	q.freeKey(key, k, now())
}

// isFollowed reports whether messages wait for a key.
func (q *queue) isFollowed(key uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	k := q.keys[key]
	return k != nil && k.waiting.length+k.expected > 0
}
