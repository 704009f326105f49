package httpin

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// outcomeWait is how long a caller is kept before it is told "pending".
const outcomeWait = 30 * time.Second

type answer struct {
	code   int
	header message.Header
	body   []byte
}

var jsonHeader = message.Header{{Name: "Content-Type", Value: message.TypeJSON}}

func status(code int, id, status string, err error) answer {
	body := value.AppendString(append(make([]byte, 0, 64), `{"id":`...), id)
	body = value.AppendString(append(body, `,"status":`...), status)
	if err != nil {
		body = value.AppendString(append(body, `,"error":`...), err.Error())
	}
	return answer{code, jsonHeader, append(body, "}\n"...)}
}

func (a answer) with(name, text string) answer {
	a.header = a.header.Add(name, text)
	return a
}

func busy(id string) answer { return status(503, id, "busy", driver.ErrBusy).with("Retry-After", "1") }

func answerFor(id string, o driver.Outcome) answer {
	if o.Duplicate {
		return status(200, id, "duplicate", nil)
	}
	a := status(200, id, o.Status.String(), o.Err)
	switch {
	case o.Status == driver.Failed:
		a.code = 503
		return a.with("Retry-After", "5")
	case o.Invalid:
		a.code = 422
	case o.Status == driver.DeadLettered:
		a.code = 202
	}
	return a
}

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
func (w *waiter) wait() (o driver.Outcome, ok bool) {
	if w.decided.Load() {
		o = <-w.outcome
	} else {
		w.timer.Reset(outcomeWait)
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
