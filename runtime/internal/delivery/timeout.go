package delivery

import (
	"context"
	"sync"
	"time"
)

// A timeout is the context of one attempt. Nearly all attempts end in time, and
// then theirs is used again: making one costs as much as routing the message.
type timeout struct {
	ctx   context.Context
	timer *time.Timer
}

// timeouts makes the contexts of attempts below one long-lived parent.
type timeouts struct {
	parent context.Context

	mu   sync.Mutex
	idle []timeout
}

// start returns a context that is cancelled after d. Pass it to stop once the attempt is over.
func (ts *timeouts) start(d time.Duration) timeout {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if n := len(ts.idle) - 1; n >= 0 {
		t := ts.idle[n]
		ts.idle = ts.idle[:n]
		t.timer.Reset(d)
		return t
	}
	ctx, cancel := context.WithCancel(ts.parent)
	return timeout{ctx, time.AfterFunc(d, cancel)}
}

func (ts *timeouts) stop(t timeout) {
	if t.timer.Stop() {
		ts.mu.Lock()
		ts.idle = append(ts.idle, t)
		ts.mu.Unlock()
	}
}
