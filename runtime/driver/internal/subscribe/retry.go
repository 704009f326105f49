package subscribe

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	maxFailing      = 1024
	maxFailingBytes = 16 << 20
)

// A failingCount counts the messages that have failed and are not settled. Between offers, the buffer does not count them.
type failingCount struct{ messages, bytes atomic.Int64 }

func (c *failingCount) add(messages, bytes int) {
	c.messages.Add(int64(messages))
	c.bytes.Add(int64(bytes))
}

func (c *failingCount) full() bool {
	return c.messages.Load() >= maxFailing || c.bytes.Load() >= maxFailingBytes
}

// SubmitWithRetry is Submit for a broker that cannot safely be asked for one message again. It
// offers a failed message again after a backoff, and reports that it is not
// final only once ctx has ended. It waits while too many are failing, so those
// can exceed their limit only by what the buffer held.
func (s *Session) SubmitWithRetry(ctx context.Context, m *message.Message, settler Settler) error {
	if err := s.AwaitFailing(ctx); err != nil {
		return err
	}
	return s.Submit(ctx, m, s.RetryOnFailure(ctx, m, settler))
}

// AwaitFailing waits while too many messages are being offered again.
func (s *Session) AwaitFailing(ctx context.Context) error {
	for s.failing.full() {
		if err := backoff.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// RetryOnFailure returns a Settler that retries m as SubmitWithRetry does.
func (s *Session) RetryOnFailure(ctx context.Context, m *message.Message, settler Settler) Settler {
	return &retrier{Session: s, ctx: ctx, message: m, size: len(m.Body()), settler: settler}
}

// A retrier submits its message again until the outcome is final.
type retrier struct {
	*Session
	ctx      context.Context
	message  *message.Message
	size     int
	settler  Settler
	failures int
}

func (r *retrier) Settle(final bool) {
	if final || r.ctx.Err() != nil {
		r.end(final)
		return
	}
	if r.failures++; r.failures == 1 {
		r.failing.add(1, r.size)
	}
	r.enter(1)
	go func() {
		defer r.leave()
		if backoff.Sleep(r.ctx, r.Delay(r.failures)) != nil || r.Submit(r.ctx, r.message.Clone(), r) != nil {
			r.end(false)
		}
	}()
}

func (r *retrier) end(final bool) {
	if r.failures > 0 {
		r.failing.add(-1, -r.size)
	}
	r.settler.Settle(final)
}
