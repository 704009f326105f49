// Package ratelimit is the token bucket of a destination.
package ratelimit

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var errTooLate = errors.New("the rate limit allows no attempt before the deadline")

// New returns a full bucket. Each attempt takes a token, on whichever member.
func New(h *driver.Host, s settings.RateLimit) send.Limiter {
	return &tokenBucket{
		Limiter: rate.NewLimiter(rate.Limit(s.PerSecond), s.WithDefaults().Burst),
		waits:   h.Metrics.Histogram(metric.RateLimitWait, h.Name),
	}
}

type tokenBucket struct {
	*rate.Limiter
	waits      metric.Histogram
	emptySince atomic.Int64 // when a round first had to wait for the next token, in Unix nanoseconds
}

func (b *tokenBucket) Delay() time.Duration {
	lacking := 1 - b.Tokens()
	if lacking <= 0 {
		return 0
	}
	b.emptySince.CompareAndSwap(0, time.Now().UnixNano())
	return time.Duration(math.Ceil(lacking / float64(b.Limit()) * float64(time.Second)))
}

func (b *tokenBucket) IsFull() bool { return b.Tokens() >= float64(b.Burst()) }

func (b *tokenBucket) Wait(ctx context.Context) error {
	token := b.Reserve()
	wait := token.Delay()
	if deadline, ok := ctx.Deadline(); ok && wait > 0 && time.Until(deadline) <= wait {
		token.Cancel()
		return errTooLate
	}
	if err := backoff.Sleep(ctx, wait); err != nil {
		token.Cancel()
		return err
	}
	if since := b.emptySince.Swap(0); since != 0 {
		wait = time.Since(time.Unix(0, since))
	}
	if wait > 0 {
		b.waits.Observe(wait.Seconds())
	}
	return nil
}
