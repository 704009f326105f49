package relay

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

const (
	laneCachedBytes = 64 << 10
	// A lane may hold one in so many parts of the buffer.
	laneShare = 16
)

// lanes divides a destination among its customers. It is an interface so that only a relay with per has the code.
type lanes interface {
	// assign moves d to the lane of its key, or fails it.
	assign(d *delivery)
	// recover deals out the records that were on disk at the start.
	recover()
	all() []*lane
	// pause is for one key, or with none, follows a pause of the whole.
	pause(key string, on bool)
	pauseGone(*lane)
	stateOf(ctx context.Context, key string) host.KeyState
}

// A lane is one customer's part of a destination: a queue with its own sender.
type lane struct {
	*queue
	set         lanes
	parent      *queue
	key         string
	concurrency int
	log         laneLog
	// users counts the deliveries that were assigned to it and are not finished.
	users  atomic.Int32
	paused atomic.Bool // by its key

	// The queue's lock guards these.
	progressAt int64 // when it last had a success, or nothing to send
	lastError  error
}

// whole returns the queue of q's destination.
func (q *queue) whole() *queue {
	if q != nil && q.lane != nil {
		return q.lane.parent
	}
	return q
}

func (q *queue) eachLane(do func(*queue)) {
	if q.lanes == nil {
		return
	}
	for _, l := range q.lanes.all() {
		do(l.queue)
	}
}

// held returns the number of deliveries that wait on disk alone.
func (q *queue) held() float64 {
	n := float64(q.disk.detached.Load())
	q.eachLane(func(lane *queue) { n += lane.held() })
	return n
}

// perKey returns the customer of d, if it has one.
func (d *delivery) perKey() string {
	if d.to == nil || d.to.lane == nil {
		return ""
	}
	return d.to.lane.key
}

func (d *delivery) leaveLane() {
	if d.keepsLane {
		d.keepsLane = false
		d.to.lane.users.Add(-1)
	}
}

// isStalled reports whether a delivery that joins l, which may be nil, will wait long.
func (l *lane) isStalled(t int64) bool { return l != nil && t-l.progressAt > int64(longWait) }

// noteRound lets a lane have one round at a time until it has an answer, so that a customer who hangs takes one slot.
func (l *lane) noteRound(r *round, t int64) {
	if l.sender.Failing() {
		l.maxRounds = 1
	} else {
		l.maxRounds, l.progressAt = l.concurrency, t
	}
	l.lastError = r.deliveries[0].Hop.Err
}

// isGone reports whether a receiver has answered that it wants no more.
func isGone(hop send.Hop) bool {
	return hop.Err != nil && slices.Contains(driver.Classify(hop.Err).Tags, "410")
}

// overflowsLane reports whether f must wait because one of its customers has its share of the buffer.
func overflowsLane(f *inflight, deliveries []delivery, limit amount) bool {
	share := limit.part(laneShare)
	return shedOrWait(f, deliveries, func(d *delivery) bool {
		if !d.takesRoom() || d.to.lane == nil {
			return false
		}
		load := loadOf(d.to, f)
		return load.messages > share.messages && !f.onDisk || load.bytes > share.bytes
	})
}

// A laneLog is a lane's records in the log of its destination, where all of them count as taken.
type laneLog struct {
	segment.Log
	live, bytes atomic.Int64

	mu      sync.Mutex
	untaken []segment.Entry
}

// note counts the record of d, which has just been written, and keeps its position if d leaves memory.
func (l *laneLog) note(d *delivery) {
	l.add(segment.Entry{Position: d.position, Key: d.key, Order: d.order, At: d.since, Due: d.due}, !d.spills)
	if d.spills {
		d.position = segment.Position{}
	}
}

func (l *laneLog) add(e segment.Entry, taken bool) {
	l.live.Add(1)
	l.bytes.Add(e.Size())
	if !taken {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.untaken = append(l.untaken, e)
	}
}

func (l *laneLog) Len() int     { return int(l.live.Load()) }
func (l *laneLog) Bytes() int64 { return l.bytes.Load() }

func (l *laneLog) NextDue() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.untaken) == 0 {
		return segment.Never
	}
	return 0
}

func (l *laneLog) Take(limit int, _ int64) ([]segment.Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := min(limit, len(l.untaken))
	taken := l.untaken[:n:n]
	if l.untaken = l.untaken[n:]; len(l.untaken) == 0 {
		l.untaken = nil
	}
	return taken, nil
}

func (l *laneLog) Finish(p segment.Position) {
	l.Log.Finish(p)
	l.live.Add(-1)
	l.bytes.Add(-p.Size())
}
