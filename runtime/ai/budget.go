package ai

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

var errOverBudget = errors.New("over budget")

// A budget limits requests and tokens by the clock's minutes and hours.
type budget struct {
	settings settings.AIBudget
	store    stores.KV // nil if requests are counted here
	prefix   string
	*spending
}

// spending is what this process knows to be used. It outlives reloads.
type spending struct {
	mu            sync.Mutex
	calls, tokens tally
}

// A tally is a count that starts again in each period.
type tally struct {
	period int64
	count  int
}

func (t *tally) in(period int64) *int {
	if t.period != period {
		*t = tally{period: period}
	}
	return &t.count
}

type spendingKey struct{ route, router string }

func newBudget(h *host.Host, c Config) *budget {
	b := &budget{settings: c.Settings.Budget, prefix: "aibudget:" + h.Name + ":calls:"}
	b.spending = host.Shared(h.Relay, spendingKey{h.Name, c.Fingerprint}, func() *spending { return new(spending) })
	if b.settings.Store != "" {
		b.store = h.Store(b.settings.Store)
	}
	return b
}

// check returns an error if the budget is known to be spent. It asks no store.
func (b *budget) check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.checkAt(time.Now().Unix())
}

func (b *budget) checkAt(now int64) error {
	if limit := b.settings.MaxCallsPerMinute; limit > 0 && *b.calls.in(now / 60) >= limit {
		return fmt.Errorf("%w: max_calls_per_minute is %d", errOverBudget, limit)
	}
	if limit := b.settings.MaxTokensPerHour; limit > 0 && *b.tokens.in(now / 3600) >= limit {
		return fmt.Errorf("%w: max_tokens_per_hour is %d", errOverBudget, limit)
	}
	return nil
}

// charge pays for one request. One that the store cannot count goes through.
func (b *budget) charge(ctx context.Context) error {
	if decision.IsDryRun(ctx) {
		return nil
	}
	now := time.Now().Unix()
	b.mu.Lock()
	err := b.checkAt(now)
	if err == nil && b.store == nil {
		*b.calls.in(now / 60)++
	}
	b.mu.Unlock()
	if err != nil || b.store == nil || b.settings.MaxCallsPerMinute == 0 {
		return err
	}
	count, storeErr := b.store.Incr(ctx, b.prefix+strconv.FormatInt(now/60, 10), 2*time.Minute)
	if storeErr != nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	known := b.calls.in(now / 60)
	if *known = max(*known, int(count)); count > int64(b.settings.MaxCallsPerMinute) {
		return b.checkAt(now)
	}
	return nil
}

func (b *budget) spend(tokens int) {
	if b.settings.MaxTokensPerHour > 0 {
		b.mu.Lock()
		*b.tokens.in(time.Now().Unix() / 3600) += tokens
		b.mu.Unlock()
	}
}
