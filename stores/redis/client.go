package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/breaker"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A client makes requests under the store's timeout, retry and breaker.
type client struct {
	current   atomic.Pointer[connection]
	clustered bool
	timeout   time.Duration
	retry     settings.Retry
	breaker   *breaker.Breaker
	log       *slog.Logger

	gatherer gatherer
	turns    chan struct{} // one for each request in flight, so that none waits for a connection within its timeout
	answers  atomic.Uint64
	failure  atomic.Pointer[error] // that of the latest try, or nil
	used     atomic.Bool           // since the watcher last looked
	opened   bool                  // the log has said so; guarded by the breaker
	stop     context.CancelFunc
	watcher  sync.WaitGroup
}

func newClient(s settings.Redis, log *slog.Logger) (*client, error) {
	s = s.WithDefaults()
	c := &client{
		timeout: s.Timeout,
		retry:   s.Retry,
		log:     log,
		turns:   make(chan struct{}, poolSize),
	}
	c.breaker = breaker.New(s.CircuitBreaker, c.logBreaker)
	conn, err := newConnection(s, c.timeout)
	if err != nil {
		return nil, err
	}
	c.current.Store(conn)
	c.clustered = conn.cluster != nil
	return c, nil
}

// A repetition says whether a request may be sent again when nobody knows if it ran.
type repetition bool

const (
	repeatable repetition = true
	atMostOnce repetition = false
)

// do runs a command. A nil reply is no error.
func (c *client) do(ctx context.Context, r repetition, args ...any) (reply any, err error) {
	if r == repeatable {
		if reply, ok := c.pipelined(ctx, args); ok {
			return reply, nil
		}
	}
	conn := c.acquire()
	defer conn.release()
	return c.doOn(ctx, conn.server, r, args...)
}

func (c *client) doOn(ctx context.Context, s server, r repetition, args ...any) (reply any, err error) {
	err = c.attempt(ctx, r, func(ctx context.Context) (err error) {
		reply, err = send(ctx, s, args)
		return err
	})
	return reply, err
}

// eval runs a script, and sends its text only to a server that lacks it.
func (c *client) eval(ctx context.Context, r repetition, s script, keys []any, args ...any) (reply any, err error) {
	command := slices.Concat([]any{"evalsha", s.hash, len(keys)}, keys, args)
	if r == repeatable {
		if reply, ok := c.pipelined(ctx, command); ok {
			return reply, nil
		}
	}
	conn := c.acquire()
	defer conn.release()
	err = c.attempt(ctx, r, func(ctx context.Context) (err error) {
		if reply, err = send(ctx, conn.server, command); refusedWith(err, "NOSCRIPT") {
			command[0], command[1] = "eval", s.text
			reply, err = send(ctx, conn.server, command)
		}
		return err
	})
	return reply, err
}

// noRetryCmd is a command that go-redis may redirect but not retry, as it would on a cluster.
type noRetryCmd struct{ *goredis.Cmd }

func (noRetryCmd) NoRetry() bool { return true }

func send(ctx context.Context, s server, args []any) (any, error) {
	cmd := goredis.NewCmd(ctx, args...)
	if err := s.Process(ctx, noRetryCmd{cmd}); err != nil && !errors.Is(err, goredis.Nil) {
		return nil, err
	}
	return cmd.Val(), nil
}

// attempt is the one layer of retries.
func (c *client) attempt(ctx context.Context, r repetition, request func(context.Context) error) error {
	for n := 1; ctx.Err() == nil; n++ {
		verdict, err := c.try(ctx, request)
		switch {
		case err == nil || errors.Is(err, errOpen):
			return err
		case verdict == breaker.Abandoned:
			return cmp.Or(ctx.Err(), context.DeadlineExceeded)
		case n >= c.retry.Attempts || !mayRetry(r, err):
			return c.describe(err)
		}
		_ = backoff.Sleep(ctx, backoff.Wait(n, c.retry.Backoff, c.retry.MaxBackoff, c.retry.Jitter)) // the loop checks ctx
	}
	return ctx.Err()
}

// try makes a request when its turn comes, if the breaker allows it.
func (c *client) try(ctx context.Context, request func(context.Context) error) (breaker.Verdict, error) {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return breaker.Abandoned, ctx.Err()
	}
	permit, allowed := c.breaker.Allow()
	if !allowed {
		return breaker.Abandoned, c.openError()
	}
	answers := c.answers.Load()
	bounded, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err := request(bounded)
	verdict := judge(ctx, err)
	c.note(verdict, err)
	if verdict == breaker.Passed {
		c.answers.Add(1)
	}
	// If the one server answered others meanwhile, it was the relay that was slow.
	if isTimeout(err) && !c.clustered && c.answers.Load() != answers {
		c.breaker.Report(permit, breaker.Abandoned)
	} else {
		c.breaker.Report(permit, verdict)
	}
	return verdict, err
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

// judge says what the outcome of a try shows about the server.
func judge(ctx context.Context, err error) breaker.Verdict {
	if err == nil || refusedWith(err, "WRONGTYPE", "ERR value is not an integer") {
		return breaker.Passed
	}
	// A socket can notice the caller's deadline before the context does.
	if deadline, ok := ctx.Deadline(); ctx.Err() != nil || ok && time.Until(deadline) <= 0 {
		return breaker.Abandoned
	}
	return breaker.Failed
}

func mayRetry(r repetition, err error) bool {
	if _, answered := errors.AsType[goredis.Error](err); answered {
		return refusedWith(err, "LOADING", "READONLY", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "BUSY")
	}
	op, ok := errors.AsType[*net.OpError](err)
	return r == repeatable || ok && op.Op == "dial"
}

// refusedWith reports whether err is a reply that starts with one of codes.
func refusedWith(err error, codes ...string) bool {
	reply, ok := errors.AsType[goredis.Error](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(reply.Error(), code) })
}

// describe returns err as callers see it. It wraps nothing, since a server may quote a password back.
func (c *client) describe(err error) error {
	if isTimeout(err) {
		return fmt.Errorf("redis: no answer within %v", c.timeout)
	}
	text := strings.TrimPrefix(err.Error(), "redis: ")
	for _, password := range c.current.Load().passwords {
		if password != "" {
			text = strings.ReplaceAll(text, password, "[redacted]")
		}
	}
	return errors.New("redis: " + text)
}
