package ai

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
)

// passes reports whether b lets a question through, which then ends with outcome.
func passes(b *breaker, outcome error) bool {
	trial, err := b.allow()
	if err == nil {
		b.report(trial, outcome)
	}
	return err == nil
}

func TestBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &breaker{log: slog.New(slog.DiscardHandler)}
		hang := context.DeadlineExceeded
		for i, step := range []struct {
			after   time.Duration
			times   int
			outcome error
			passes  bool
		}{
			{0, 20, &model.Error{Reason: model.BadOutput}, true},
			{0, 20, errNoTime, true},
			{0, 5, hang, true},
			{0, 20, nil, false},
			{2 * time.Second, 1, hang, true},
			{3 * time.Second, 1, nil, false},
			{time.Second, 1, errOverBudget, true},
			{0, 20, nil, true},
			{0, 1, &model.Error{Reason: model.RateLimited, RetryAfter: time.Minute, Err: errors.New("status 429")}, true},
			{59 * time.Second, 1, nil, false},
			{time.Second, 2, nil, true},
		} {
			time.Sleep(step.after)
			for range step.times {
				if passes(b, step.outcome) != step.passes {
					t.Fatalf("step %d: want %v", i, step.passes)
				}
			}
		}
	})
}
