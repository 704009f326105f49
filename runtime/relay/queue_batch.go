package relay

import (
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
)

const (
	// The bounds on a batch that happens by itself.
	maxMerged      = 1000
	maxMergedBytes = 1 << 20
	// Such a batch goes at once, unless busyRounds are in flight. It then waits for one to end, for at most busyWait.
	busyRounds = 2
	busyWait   = 2 * time.Millisecond
	// lastWait replaces max_wait once no more input can come, and for a message that
	// holds up its key. It lets a backlog that is still being routed fill batches.
	lastWait = 10 * time.Millisecond
)

// batching is how a queue groups its deliveries into rounds. By default each has its own.
type batching struct {
	maxMessages int
	maxBytes    int64
	maxWait     time.Duration
	// takesRuns says that a batch may hold several deliveries of one key.
	takesRuns bool
	windows   []Window
	sizes     metric.Histogram // set if the spec asks for batches

	// The batch that is open.
	number   uint64
	open     []*delivery
	bytes    int64
	inWindow []int // how many of its deliveries are in each of the windows
	sendAt   int64
	full     bool
}

// merges reports whether its batches happen by themselves.
func (b *batching) merges() bool { return b.sizes == nil && b.maxMessages > 1 }

// mergeByItself gives the queue's sender whatever is at hand, if it can take that.
func (q *queue) mergeByItself() {
	merges, inOrder := q.sender.Merges()
	if b := &q.batching; merges && b.sizes == nil && q.sender.Limiter == nil {
		b.maxMessages, b.maxBytes, b.takesRuns = maxMerged, maxMergedBytes, inOrder
	}
	if q.sender.IsStream() { // which keeps the order of its lines
		q.maxRounds = 1
	}
}

// fillBatch moves what is ready into the open batch, each with those behind its key.
func (q *queue) fillBatch(t int64) {
	b := &q.batching
	for !b.full && q.ready.length > 0 && !q.outage.active {
		d := q.ready.pop()
		q.addToBatch(d, t)
		if d.key == 0 || !b.takesRuns {
			continue
		}
		k := q.keys[d.key]
		k.batch = b.number
		for k.waiting.length > 0 && q.mayJoin(k, k.waiting.head, t) {
			k.active++
			q.addToBatch(k.waiting.pop(), t)
		}
	}
}

// joinBatch adds a delivery that is next in line for its key to the open batch, if that has the key.
func (q *queue) joinBatch(k *keyState, d *delivery, t int64) bool {
	if !q.mayJoin(k, d, t) {
		return false
	}
	k.active++
	q.addToBatch(d, t)
	return true
}

func (q *queue) mayJoin(k *keyState, d *delivery, t int64) bool {
	leftOnDisk := d.position.IsSet() && q.relay.isStopping.Load()
	goesBack := q.returnedToSource || d.followsReturn()
	return k.batch == q.batching.number && !q.batching.full && d.due <= t && !leftOnDisk && !goesBack
}

func (q *queue) addToBatch(d *delivery, t int64) {
	b := &q.batching
	if len(b.open) == 0 {
		b.sendAt = t + int64(b.maxWait)
	}
	if d.followed || d.Standing != nil || q.relay.isEnding.Load() {
		b.sendAt = min(b.sendAt, t+int64(lastWait))
	}
	b.open = append(b.open, d)
	if d.Message != nil {
		b.bytes += int64(len(d.Message.Body()))
	} else {
		b.bytes += d.size
	}
	b.full = len(b.open) >= b.maxMessages || b.bytes >= b.maxBytes
	for i, w := range b.windows {
		if d.parent != nil && w.Source == d.parent.source.name {
			b.inWindow[i]++
			b.full = b.full || b.inWindow[i] == w.Size
		}
	}
}

// batchDueAt returns when the open batch should go.
func (q *queue) batchDueAt() int64 {
	switch b := &q.batching; {
	case len(b.open) == 0:
		return never
	case b.full:
		return 0
	case b.merges() && q.rounds >= busyRounds:
		return b.sendAt + int64(busyWait)
	default:
		return b.sendAt
	}
}

// closeBatch appends the open batch to deliveries, and opens the next.
func (q *queue) closeBatch(deliveries []*delivery) []*delivery {
	b := &q.batching
	deliveries = append(deliveries, b.open...)
	clear(b.open)
	clear(b.inWindow)
	b.open, b.bytes, b.full = b.open[:0], 0, false
	b.number++
	return deliveries
}

// reopenBatch puts the open batch back, ahead of all that is ready.
func (q *queue) reopenBatch() {
	for _, d := range slices.Backward(q.lineUp(q.closeBatch(nil))) {
		q.ready.pushFront(d)
	}
}

// lineUp takes deliveries that were in one batch. It puts each that is not the
// first of its key back at the front of the key's line, and returns the others.
func (q *queue) lineUp(deliveries []*delivery) (firsts []*delivery) {
	seen := map[uint64]bool{}
	var followers []*delivery
	for _, d := range deliveries {
		if d.key != 0 && seen[d.key] {
			followers = append(followers, d)
		} else {
			firsts, seen[d.key] = append(firsts, d), true
		}
	}
	for _, d := range slices.Backward(followers) {
		k := q.keys[d.key]
		k.active--
		k.waiting.pushFront(d)
	}
	return firsts
}

// hurry sends the open batch soon, since no more input can come.
func (q *queue) hurry() {
	q.eachLane((*queue).hurry)
	q.mu.Lock()
	defer q.mu.Unlock()
	t := now()
	q.batching.sendAt = min(q.batching.sendAt, t)
	q.advance(t)
}
