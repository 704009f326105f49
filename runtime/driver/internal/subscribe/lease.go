package subscribe

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// recallLimit is how long a lease waits for its messages to come back. A Kafka group waits a minute for a member.
const recallLimit = 20 * time.Second

// A Lease is the right to send the messages of one partition. It is safe for concurrent use.
type Lease struct {
	// Reading is the context to submit them with. It ends when they may be read no more.
	Reading context.Context

	stopReading, recall context.CancelFunc
	release             func() bool
	open                atomic.Int64
}

// NewLease returns a lease whose Reading ends with ctx at the latest.
func (s *Session) NewLease(ctx context.Context) *Lease {
	l := new(Lease)
	// The lease leaves Work when it ends well, since best-effort deliveries may go on under it.
	work := s.source.host.Work
	sending, recall := context.WithCancel(context.WithoutCancel(work))
	l.recall, l.release = recall, context.AfterFunc(work, recall)
	l.Reading, l.stopReading = context.WithCancel(driver.WithLease(ctx, sending))
	return l
}

// Enter counts a message that is about to be submitted, and reports false if it must not be. Leave counts it out.
func (l *Lease) Enter() bool {
	l.open.Add(1)
	if l.Reading.Err() != nil {
		l.Leave()
		return false
	}
	return true
}

// Leave is called once a message that has entered is settled, or was not taken.
func (l *Lease) Leave() { l.open.Add(-1) }

// Yield ends the lease. The messages in hand have grace to finish. It then
// recalls the rest, and returns once the relay has given them up.
func (l *Lease) Yield(grace time.Duration) {
	l.stopReading()
	l.await(grace)
	if l.open.Load() > 0 {
		l.recall()
		l.await(recallLimit)
	}
	l.release()
}

func (l *Lease) await(limit time.Duration) {
	for deadline := time.Now().Add(limit); l.open.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}
