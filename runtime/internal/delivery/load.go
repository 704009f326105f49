package delivery

import (
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/breaker"
)

// silence is how long a destination may go without a success and still count as answering.
const silence = 250 * time.Millisecond

// Load is what a destination holds in the buffer, and whether it is giving it back.
type Load struct {
	// Messages and Bytes belong to the buffer, which guards them.
	Messages int
	Bytes    int64

	answeredAt atomic.Int64 // in Unix nanoseconds
	failing    atomic.Bool
}

func (l *Load) observe(v breaker.Verdict) {
	if v == breaker.Passed {
		l.answeredAt.Store(time.Now().UnixNano())
	}
	if v != breaker.Abandoned {
		l.failing.Store(v == breaker.Failed)
	}
}

// Failing reports whether the latest attempt failed.
func (l *Load) Failing() bool { return l.failing.Load() }

// Answering reports whether the latest attempt succeeded, a moment ago.
func (l *Load) Answering() bool {
	return !l.Failing() && time.Since(time.Unix(0, l.answeredAt.Load())).Abs() < silence
}
