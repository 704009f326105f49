package delivery

import (
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/breaker"
)

// silence is how long a destination may go without a success and still count as answering.
const silence = 250 * time.Millisecond

var epoch = time.Now()

// Load is what a destination holds in the buffer, and whether it is giving it back.
type Load struct {
	// Messages and Bytes belong to the buffer, which guards them.
	Messages int
	Bytes    int64

	answeredUntil atomic.Int64 // since epoch
	failing       atomic.Bool
}

func (l *Load) observe(v breaker.Verdict) {
	if v == breaker.Passed {
		l.answeredUntil.Store(int64(time.Since(epoch) + silence))
	}
	if v != breaker.Abandoned {
		l.failing.Store(v == breaker.Failed)
	}
}

// Failing reports whether the latest attempt failed.
func (l *Load) Failing() bool { return l.failing.Load() }

// Answering reports whether the latest attempt succeeded, a moment ago.
func (l *Load) Answering() bool {
	return !l.Failing() && int64(time.Since(epoch)) < l.answeredUntil.Load()
}
