package httpin

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// The states of a waiter.
const (
	waiting int32 = iota
	stored        // and still waiting
	settled
	promised // the wait is over, and the caller was told that its message is on disk
	refused  // the wait is over, and the caller was told to send it again
)

// A waiter is the [driver.StoredAck] of a caller.
type waiter struct {
	state   atomic.Int32
	outcome chan driver.Outcome
	timer   *time.Timer
}

var waiters = sync.Pool{New: func() any {
	w := &waiter{outcome: make(chan driver.Outcome, 1), timer: time.NewTimer(math.MaxInt64)}
	w.timer.Stop()
	return w
}}

func newWaiter() *waiter { return waiters.Get().(*waiter) }

func (w *waiter) Stored() { w.state.CompareAndSwap(waiting, stored) }

func (w *waiter) Settle(o driver.Outcome) bool {
	if !w.end(settled, settled) {
		return w.state.Load() == refused
	}
	w.outcome <- o
	return true
}

// end moves w on from waiting or from stored, and reports whether it was in either.
func (w *waiter) end(ifWaiting, ifStored int32) bool {
	return w.state.CompareAndSwap(waiting, ifWaiting) || w.state.CompareAndSwap(stored, ifStored)
}

// wait returns the state in which the wait ended, with the outcome if that is
// settled. With diskWillDo, it may be promised. w must not be used afterwards.
func (w *waiter) wait(limit time.Duration, diskWillDo bool) (o driver.Outcome, state int32) {
	if w.state.Load() == settled {
		o = <-w.outcome
	} else {
		w.timer.Reset(limit)
		select {
		case o = <-w.outcome:
			w.timer.Stop()
		case <-w.timer.C:
			ifStored := refused
			if diskWillDo {
				ifStored = promised
			}
			if w.end(refused, ifStored) {
				return o, w.state.Load()
			}
			o = <-w.outcome
		}
	}
	w.state.Store(waiting)
	waiters.Put(w)
	return o, settled
}
