package sse

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// outcomeWait is how long a caller that has ended its stream is kept waiting.
const outcomeWait = 30 * time.Second

// A tally follows the events of one posted stream until each is on disk or has its outcome.
type tally struct {
	open   atomic.Int64 // events that are neither, and one for the stream until it ends
	closed chan struct{}
	failed atomic.Bool
}

func newTally() *tally {
	t := &tally{closed: make(chan struct{})}
	t.open.Add(1)
	return t
}

func (t *tally) submit(h *driver.Host, in driver.Intake, m *message.Message) {
	t.open.Add(1)
	ack := &eventAck{tally: t}
	if driver.Submit(h.Work, in, m, ack) != nil {
		driver.DeadLetter(in, m, "shutdown", errors.New("the relay is shutting down"), ack)
	}
}

func (t *tally) countOut() {
	if t.open.Add(-1) == 0 {
		close(t.closed)
	}
}

// awaitSafe is for a stream that has ended. It reports whether all its events became safe in time.
func (t *tally) awaitSafe(ctx context.Context) bool {
	t.countOut()
	select {
	case <-t.closed:
		return !t.failed.Load()
	case <-ctx.Done():
	case <-time.After(outcomeWait):
	}
	return false
}

// An eventAck is a [driver.StoredAck].
type eventAck struct {
	*tally
	counted atomic.Bool
}

func (a *eventAck) Stored() {
	if !a.counted.Swap(true) {
		a.countOut()
	}
}

// Settle reports that nobody hears: a stream may never end, and its sender need not keep what it has sent.
func (a *eventAck) Settle(o driver.Outcome) bool {
	if o.Status == driver.Failed && !a.counted.Load() {
		a.failed.Store(true)
	}
	a.Stored()
	return false
}
