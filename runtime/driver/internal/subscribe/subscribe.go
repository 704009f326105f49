// Package subscribe is what the sources that connect to a server share:
// reconnecting, failover, health, reload and the count of messages in flight.
package subscribe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// steady is how long a connection must last, if it brings no message, to clear the count of failures.
const steady = 30 * time.Second

var errNotConnected = errors.New("not connected yet")

// A Consumer is the part of such a source that knows the protocol.
type Consumer interface {
	// Open checks the keys and reads the files that they name. It contacts
	// nothing and needs no closing, since a reload opens another beside it.
	Open(h *driver.Host) error
	// Consume makes one connection, to s.URL, and feeds s until that fails or ctx
	// ends. In that case it stops fetching, calls s.Wait, sends the acks and
	// only then disconnects. Otherwise the source connects again, whatever it returns.
	Consume(ctx context.Context, s *Session) error
}

// A Prober is a consumer that can try a connection without taking a message.
type Prober interface {
	Probe(ctx context.Context, url string) error
}

// A Limiter is a consumer whose max_body_bytes does not default to 10MiB.
type Limiter interface{ DefaultLimit() int }

// Uncounted wraps a failure that reconnect.max_attempts does not count.
type Uncounted struct{ Err error }

func (u Uncounted) Error() string { return u.Err.Error() }
func (u Uncounted) Unwrap() error { return u.Err }

// An End says that the source is over: for want of messages, or with Err, for good.
type End struct{ Err error }

func (e End) Error() string { return fmt.Sprint(e.Err) }

// New returns a source that tries each of urls in turn. A consumer that has no URL needs none.
// After a reload, the next connection has the new credentials.
func New(c Consumer, reconnect settings.Reconnect, urls ...string) driver.Source {
	if len(urls) == 0 {
		urls = []string{""}
	}
	s := &source{reconnect: reconnect.WithDefaults()}
	s.target.Store(&target{c, urls})
	s.trouble.Store(&errNotConnected)
	return s
}

type source struct {
	reconnect settings.Reconnect
	host      *driver.Host
	target    atomic.Pointer[target]
	trouble   atomic.Pointer[error] // nil while it is connected
	warnings  *host.LogSummary
}

type target struct {
	consumer Consumer
	urls     []string
}

func (s *source) Open(h *driver.Host) error {
	s.host, s.warnings = h, h.Warnings("connection failed", "check the address, TLS and login with hikyakuc doctor", 10*time.Second)
	return s.target.Load().consumer.Open(h)
}

func (s *source) Reload(next driver.Source) (func(), error) {
	t := next.(*source).target.Load()
	return func() { s.target.Store(t) }, t.consumer.Open(s.host)
}

func (s *source) Health() error {
	if err := s.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *source) Check(ctx context.Context, _ string) error {
	t := s.target.Load()
	if prober, ok := t.consumer.(Prober); ok {
		return prober.Probe(ctx, t.urls[0])
	}
	return nil
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	var inFlight sync.WaitGroup
	defer inFlight.Wait()
	base := s.reconnect.Backoff
	for failures, counted, turn := 0, 0, 0; ; {
		t := s.target.Load()
		session := &Session{URL: t.urls[turn%len(t.urls)], Intake: in, Backoff: base, source: s, all: &inFlight, limit: in.MaxBodyBytes(defaultLimit(t.consumer))}
		err := session.run(ctx, t.consumer)
		if ctx.Err() != nil {
			if err != nil && !errors.Is(err, context.Canceled) {
				s.host.Log.Warn("the connection did not end cleanly, so some messages may come again", "error", err,
					"help", "have receivers drop repeats by their idempotency key")
			}
			return nil
		}
		if end, ok := errors.AsType[End](err); ok {
			return end.Err
		}
		err = cmp.Or(err, errors.New("the server ended the connection"))
		if since := session.connected.Load(); session.fed.Load() || since != nil && time.Since(*since) >= steady {
			failures, counted = 0, 0
		} else if failures, turn = failures+1, turn+1; !errors.As(err, new(Uncounted)) {
			counted++
		}
		session.Trouble(err)
		if counted > 0 && counted == s.reconnect.MaxAttempts {
			return fmt.Errorf("gave up after %d failed connections: %w", counted, err)
		}
		base = session.Backoff
		if backoff.Sleep(ctx, backoff.Wait(max(failures, 1), base, max(base, s.reconnect.MaxBackoff), s.reconnect.Jitter)) != nil {
			return nil
		}
	}
}

func defaultLimit(c Consumer) int {
	if l, ok := c.(Limiter); ok {
		return l.DefaultLimit()
	}
	return settings.BodyLimit
}
