// Package backoff times the waits between tries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Wait returns the pause after failed try n, counted from 1: base doubled for
// each earlier try and capped at limit, with "full", "equal" or no jitter.
func Wait(n int, base, limit time.Duration, jitter string) time.Duration {
	wait := limit
	if n < 63 && base <= limit>>(n-1) {
		wait = base << (n - 1)
	}
	switch jitter {
	case "full":
		return rand.N(wait + 1)
	case "equal":
		return wait/2 + rand.N(wait/2+1)
	}
	return wait
}

// Sleep pauses for d, or returns the context's error as soon as it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
