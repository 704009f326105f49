package send

import (
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/breaker"
)

// silence is how long a destination may go without a success and still count as answering.
const silence = 250 * time.Millisecond

// answers is how a destination's latest attempts went.
type answers struct {
	passedAt atomic.Int64 // in Unix nanoseconds
	failing  atomic.Bool
}

func (a *answers) observe(v breaker.Verdict) {
	if v == breaker.Passed {
		a.passedAt.Store(time.Now().UnixNano())
	}
	if v != breaker.Abandoned {
		a.failing.Store(v == breaker.Failed)
	}
}

// Failing reports whether the latest attempt failed.
func (d *Destination) Failing() bool { return d.answers.failing.Load() }

// Answering reports whether the latest attempt succeeded, a moment ago.
func (d *Destination) Answering() bool {
	return !d.Failing() && time.Since(time.Unix(0, d.answers.passedAt.Load())).Abs() < silence
}
