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

// arrears count the messages that have failed and are not settled. Between offers, the buffer does not count them.
type arrears struct{ messages, bytes atomic.Int64 }

func (a *arrears) add(messages, bytes int) {
	a.messages.Add(int64(messages))
	a.bytes.Add(int64(bytes))
}

func (a *arrears) full() bool {
	return a.messages.Load() >= maxFailing || a.bytes.Load() >= maxFailingBytes
}

// Insist is Submit for a broker that cannot safely be asked for one message again. It
// offers a failed message again after a backoff, and reports that it is not
// final only once ctx has ended. It waits while too many are failing, so those
// can exceed their limit only by what the buffer held.
func (s *Session) Insist(ctx context.Context, m *message.Message, settler Settler) error {
	if err := s.AwaitFailing(ctx); err != nil {
		return err
	}
	return s.Submit(ctx, m, s.Insistent(ctx, m, settler))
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

// Insistent returns what settles m as Insist does.
func (s *Session) Insistent(ctx context.Context, m *message.Message, settler Settler) Settler {
	return &insistence{Session: s, ctx: ctx, message: m, size: len(m.Body()), settler: settler}
}

type insistence struct {
	*Session
	ctx      context.Context
	message  *message.Message
	size     int
	settler  Settler
	failures int
}

func (i *insistence) Settle(final bool) {
	if final || i.ctx.Err() != nil {
		i.end(final)
		return
	}
	if i.failures++; i.failures == 1 {
		i.failing.add(1, i.size)
	}
	i.enter(1)
	go func() {
		defer i.leave()
		if backoff.Sleep(i.ctx, i.Delay(i.failures)) != nil || i.Submit(i.ctx, i.message.Clone(), i) != nil {
			i.end(false)
		}
	}()
}

func (i *insistence) end(final bool) {
	if i.failures > 0 {
		i.failing.add(-1, -i.size)
	}
	i.settler.Settle(final)
}
