package httpin

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A waiter is the [driver.Ack] of a caller.
type waiter struct {
	decided atomic.Bool // by whichever comes first, the outcome or the timer
	outcome chan driver.Outcome
	timer   *time.Timer
}

var waiters = sync.Pool{New: func() any {
	w := &waiter{outcome: make(chan driver.Outcome, 1), timer: time.NewTimer(outcomeWait)}
	w.timer.Stop()
	return w
}}

func newWaiter() *waiter { return waiters.Get().(*waiter) }

func (w *waiter) Settle(o driver.Outcome) bool {
	if !w.decided.CompareAndSwap(false, true) {
		return false
	}
	w.outcome <- o
	return true
}

// wait returns the outcome if it comes in time. w must not be used afterwards.
func (w *waiter) wait(limit time.Duration) (o driver.Outcome, ok bool) {
	if w.decided.Load() {
		o = <-w.outcome
	} else {
		w.timer.Reset(limit)
		select {
		case o = <-w.outcome:
			w.timer.Stop()
		case <-w.timer.C:
			if w.decided.CompareAndSwap(false, true) {
				return o, false
			}
			o = <-w.outcome
		}
	}
	w.decided.Store(false)
	waiters.Put(w)
	return o, true
}
