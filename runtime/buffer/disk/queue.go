package disk

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/wake"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// The most entries that a queue has in memory. Later ones are on disk alone.
const (
	queuedWindow = 1 << 17
	heldWindow   = 1 << 15
)

// An entry stands for a record.
type entry struct {
	queue    *queue
	seq, key uint64
	at       int64 // Unix nanoseconds
	size     int32
	tries    int32
	marks    []spool.Mark

	standing *delivery.Standing // of a held message that has been tried
	message  *message.Message   // while it is cached
	waiter   driver.Ack         // a sender that has not been answered

	inOrder, removed, unreadable bool
}

func (e *entry) ref() spool.Ref { return spool.Ref{Queue: e.queue.name, Seq: e.seq} }

// A queue is the index of the oldest records of a source or a destination. An
// entry is ready once the earlier ones with its key are gone from the file.
type queue struct {
	name   spool.Queue
	held   bool
	window int
	feed   func()    // runs until feeding ends
	bell   wake.Bell // rings when an entry becomes ready

	count   int // on disk or about to be
	indexed int
	last    uint64 // the latest that was indexed
	behind  bool   // there may be records after that
	ready   fifo
	keys    map[uint64]fifo // for each that is taken, those that wait
}

func newQueue(name spool.Queue) *queue {
	q := &queue{name: name, window: queuedWindow, bell: wake.NewBell(), keys: map[uint64]fifo{}}
	if _, destination := name.Owner(); destination != "" {
		q.held, q.window = true, heldWindow
	}
	return q
}

// index is given entries in order.
func (q *queue) index(e *entry) {
	q.indexed, q.last = q.indexed+1, e.seq
	if waiting, taken := q.keys[e.key]; taken {
		q.keys[e.key] = append(waiting, e)
		return
	}
	if e.key != 0 {
		q.keys[e.key] = nil
	}
	q.push(e)
}

// forget passes on the key of an entry that has been removed.
func (q *queue) forget(e *entry) {
	q.indexed--
	waiting := q.keys[e.key]
	if next := waiting.pop(); next != nil {
		q.keys[e.key] = waiting
		q.push(next)
	} else {
		delete(q.keys, e.key)
	}
}

// isFollowed reports whether later entries wait for the key of e.
func (q *queue) isFollowed(e *entry) bool { return len(q.keys[e.key]) > 0 }

func (q *queue) push(e *entry) {
	q.ready = append(q.ready, e)
	q.bell.Ring()
}

// await returns when there may be something to do. tick may be nil.
func (q *queue) await(ctx context.Context, tick <-chan time.Time) {
	select {
	case <-q.bell:
	case <-tick:
	case <-ctx.Done():
	}
}

type fifo []*entry

// pop returns nil if f is empty.
func (f *fifo) pop() *entry {
	if len(*f) == 0 {
		return nil
	}
	e := (*f)[0]
	(*f)[0], *f = nil, (*f)[1:]
	return e
}
