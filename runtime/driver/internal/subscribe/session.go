package subscribe

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Session is one connection's way into the relay. Its methods are safe for concurrent use.
type Session struct {
	URL    string
	Intake driver.Intake
	// Backoff is the first wait before connecting again. A server may ask for another.
	Backoff time.Duration

	source    *source
	limit     int
	connected atomic.Pointer[time.Time]
	fed       atomic.Bool
	failing   failingCount
	own       sync.WaitGroup
	all       *sync.WaitGroup // of every session
}

func (s *Session) run(ctx context.Context, c Consumer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return c.Consume(ctx, s)
}

// Connected says that messages can now arrive.
func (s *Session) Connected() {
	s.connected.CompareAndSwap(nil, new(time.Now()))
	if s.source.trouble.Swap(nil) != nil {
		s.source.host.Log.Info("connected", s.where()...)
	}
}

// Trouble logs err and shows it in the source's health, until the next call of
// Connected. It is for a client that mends its own connection.
func (s *Session) Trouble(err error) {
	s.source.trouble.Store(&err)
	s.source.warnings.Log(append(s.where(), "error", err.Error())...)
}

// where returns the attribute that shows the URL in a log, if there is one.
func (s *Session) where() []any {
	if s.URL == "" {
		return nil
	}
	return []any{"url", mapping.Shown(s.URL)}
}

// Limit returns the source's max_body_bytes.
func (s *Session) Limit() int { return s.limit }

// Delay returns the wait, by the source's reconnect keys, after a message has failed n times.
func (s *Session) Delay(n int) time.Duration {
	r := &s.source.reconnect
	return backoff.Wait(max(n, 1), r.Backoff, r.MaxBackoff, "equal")
}

// A Settler hears whether a message is final, or must come again. It runs on
// any goroutine, perhaps after its connection has gone, and must not block for long.
type Settler interface{ Settle(final bool) }

// SettleFunc is a [Settler].
type SettleFunc func(final bool)

// Settle calls f.
func (f SettleFunc) Settle(final bool) { f(final) }

// Submit hands m over, waiting for room, so call it from a goroutine that no
// heartbeat depends on. If it returns nil, settler is called once; the only error
// is that of ctx. A message over the limit is dead-lettered. A protocol that
// cannot send a message again has a nil settler, and its message is taken even if ctx ends.
func (s *Session) Submit(ctx context.Context, m *message.Message, settler Settler) error {
	if err := ctx.Err(); err != nil && settler != nil {
		return err
	}
	if !s.fed.Load() {
		s.fed.Store(true)
	}
	var ack driver.Ack
	if settler != nil {
		s.enter(1)
		ack = &receipt{s, settler}
	}
	if len(m.Body()) > s.limit {
		driver.DeadLetter(s.Intake, m, "too_large", fmt.Errorf("the body has %d bytes, and max_body_bytes is %d", len(m.Body()), s.limit), ack)
		return nil
	}
	if ack == nil {
		Keep(s.source.host, s.Intake, m)
		return ctx.Err()
	}
	err := driver.Submit(ctx, s.Intake, m, ack)
	if err != nil {
		s.leave()
	}
	return err
}

// Wait returns when every message that was handed over has been settled. Shutdown's grace period bounds that.
func (s *Session) Wait() { s.own.Wait() }

func (s *Session) enter(messages int) {
	s.own.Add(messages)
	s.all.Add(messages)
}

func (s *Session) leave() {
	s.own.Done()
	s.all.Done()
}

type receipt struct {
	session *Session
	settler Settler
}

func (r *receipt) Settle(o driver.Outcome) bool {
	defer r.session.leave()
	r.settler.Settle(o.Status != driver.Failed)
	return true
}

// Keep hands over a message that has been read and has no sender to go back to.
// If the grace period ends before there is room, it is dead-lettered.
func Keep(h *driver.Host, in driver.Intake, m *message.Message) {
	if driver.Submit(h.Work, in, m, nil) != nil {
		driver.DeadLetter(in, m, "shutdown", errors.New("the relay is shutting down"), nil)
	}
}
