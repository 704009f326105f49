package send

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A timeout is the context of one attempt. Nearly all attempts end in time, and
// then theirs is used again: making one costs as much as routing the message.
type timeout struct {
	context.Context
	timer    *time.Timer
	epoch    time.Time
	deadline atomic.Int64 // since epoch; a client library may still read it after its attempt
}

func (t *timeout) Deadline() (time.Time, bool) {
	return t.epoch.Add(time.Duration(t.deadline.Load())), true
}

func (t *timeout) Err() error {
	err := t.Context.Err()
	if err != nil && context.Cause(t.Context) == context.DeadlineExceeded { //nolint:errorlint // start gives this very cause
		return context.DeadlineExceeded
	}
	return err
}

// timeouts makes the contexts of attempts below one long-lived parent.
type timeouts struct {
	parent context.Context

	mu   sync.Mutex
	idle []*timeout
}

// start returns a context that ends d after now. Pass it to stop once the attempt is over.
func (ts *timeouts) start(now time.Time, d time.Duration) *timeout {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	var t *timeout
	if n := len(ts.idle) - 1; n >= 0 {
		t, ts.idle = ts.idle[n], ts.idle[:n]
		t.timer.Reset(d)
	} else {
		ctx, cancel := context.WithCancelCause(ts.parent)
		t = &timeout{Context: ctx, epoch: now, timer: time.AfterFunc(d, func() { cancel(context.DeadlineExceeded) })}
	}
	t.deadline.Store(int64(now.Sub(t.epoch) + d))
	return t
}

func (ts *timeouts) stop(t *timeout) {
	if t.timer.Stop() {
		ts.mu.Lock()
		ts.idle = append(ts.idle, t)
		ts.mu.Unlock()
	}
}
