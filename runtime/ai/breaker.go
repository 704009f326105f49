package ai

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
)

const (
	failuresToOpen         = 5
	firstRest, longestRest = 2 * time.Second, 30 * time.Second
)

// A breaker spares messages the wait for a model that keeps failing. Unlike a destination's, it
// counts failures in a row: a share of a window would take too long to build up, at one timeout each.
type breaker struct {
	log *slog.Logger

	mu       sync.Mutex
	failures int           // questions in a row
	rest     time.Duration // the latest, or 0 while the breaker is closed
	until    time.Time
	trying   bool // a trial is under way
	cause    *model.Error
}

// allow returns an error while the model is left alone. Otherwise report must follow.
func (b *breaker) allow() (trial bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rest == 0 {
		return false, nil
	}
	if wait := time.Until(b.until); wait > 0 || b.trying {
		return false, &model.Error{
			Reason: b.cause.Reason, Garbled: b.cause.Garbled, RetryAfter: max(wait, 0),
			Err: fmt.Errorf("its circuit breaker is open; last error: %w", b.cause.Err),
		}
	}
	b.trying = true
	return true, nil
}

// report takes the outcome of a question, after all its tries.
func (b *breaker) report(trial bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if trial {
		b.trying = false
	}
	if errors.Is(err, errOverBudget) || errors.Is(err, errNoTime) || errors.Is(err, context.Canceled) {
		return // it proves nothing
	}
	if err == nil || !model.Classify(err).ServerFailed() {
		b.failures = 0
		if trial {
			b.rest = 0
			b.log.Info("the model answers again")
		}
		return
	}
	b.cause = model.Classify(err)
	b.failures++
	asked := min(b.cause.RetryAfter, backoff.LongestPause)
	switch {
	case trial:
		b.rest = min(2*b.rest, longestRest)
		b.until = time.Now().Add(max(b.rest, asked))
	case b.rest > 0: // it was asked before the breaker opened
	case b.failures >= failuresToOpen:
		b.open(max(firstRest, asked))
	case asked > 0:
		b.open(asked)
	}
}

func (b *breaker) open(wait time.Duration) {
	b.rest, b.until = firstRest, time.Now().Add(wait)
	b.log.Warn("the model is passed over until it answers a trial", "reason", string(b.cause.Reason), "next_trial_in", wait.String(),
		"help", "mend what the reason names; the relay tries the model again by itself")
}
