// Package ratelimit limits how often a destination is sent to.
package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var errTooLate = errors.New("the rate limit allows no attempt before the deadline")

// New returns the feature. Each attempt takes a token, on whichever member. A
// wait for one keeps the destination's slot, and no other's.
func New(s settings.RateLimit) delivery.Feature {
	return func(h *host.Host, d *delivery.Destination) {
		limiter := rate.NewLimiter(rate.Limit(s.PerSecond), cmp.Or(s.Burst, int(math.Ceil(s.PerSecond))))
		waits := h.Metrics.Histogram(metric.RateLimitWait, h.Name)
		d.Pace = func(ctx context.Context) error {
			token := limiter.Reserve()
			wait := token.Delay()
			if wait == 0 {
				return nil
			}
			err := errTooLate
			if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > wait {
				err = backoff.Sleep(ctx, wait)
			}
			if err != nil {
				token.Cancel()
				return err
			}
			waits.Observe(wait.Seconds())
			return nil
		}
	}
}
