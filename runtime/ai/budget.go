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

const secondsPerDay = 24 * 60 * 60

// A budget limits requests, tokens and money by the clock's minutes, hours and days.
type budget struct {
	settings settings.AIBudget
	store    stores.Store // nil if all is counted here
	prefix   string
	*spending
}

// spending is what this process knows to be used. It outlives reloads.
type spending struct {
	mu            sync.Mutex
	calls, tokens tally[int]
	cost          tally[float64]
	// unshared is the part of cost that the store has yet to take.
	unshared tally[float64]
	sharing  bool // a request is adding that to the store
}

// A tally is a count that starts again in each period.
type tally[T int | float64] struct {
	period int64
	count  T
}

func (t *tally[T]) in(period int64) *T {
	if t.period != period {
		*t = tally[T]{period: period}
	}
	return &t.count
}

type spendingKey struct{ route, router string }

func newBudget(h *host.Host, c Config) *budget {
	b := &budget{settings: c.Settings.Budget, prefix: "aibudget:" + h.Name}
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
	if limit := b.settings.MaxCostPerDay; limit > 0 && *b.cost.in(now / secondsPerDay) >= limit {
		return fmt.Errorf("%w: max_cost_per_day is %v", errOverBudget, limit)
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
	count, storeErr := b.store.Incr(ctx, b.prefix+":calls:"+strconv.FormatInt(now/60, 10), 2*time.Minute)
	if storeErr != nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	known := b.calls.in(now / 60)
	*known = max(*known, int(count))
	if count > int64(b.settings.MaxCallsPerMinute) {
		return b.checkAt(now)
	}
	return nil
}

// spend counts what a request has cost.
func (b *budget) spend(ctx context.Context, tokens int, cost float64) {
	if b.settings.MaxTokensPerHour == 0 && b.settings.MaxCostPerDay == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now().Unix()
	day := now / secondsPerDay
	*b.tokens.in(now / 3600) += tokens
	if b.settings.MaxCostPerDay == 0 || decision.IsDryRun(ctx) {
		return
	}
	*b.cost.in(day) += cost
	*b.unshared.in(day) += cost
	amount := *b.unshared.in(day)
	if b.store == nil || b.sharing || amount == 0 {
		return
	}
	b.sharing = true
	b.mu.Unlock()
	total, ok := b.share(ctx, day, amount)
	b.mu.Lock()
	b.sharing = false
	if ok && b.unshared.period == day {
		b.unshared.count -= amount
		*b.cost.in(day) = max(*b.cost.in(day), total+b.unshared.count)
	}
}

// share adds an amount to the day's cost in the store, and returns the total of all replicas.
// If it does not succeed, the amount goes with the next request's.
func (b *budget) share(ctx context.Context, day int64, amount float64) (total float64, ok bool) {
	const tries, ttl = 3, 48 * time.Hour
	key := b.prefix + ":cost:" + strconv.FormatInt(day, 10)
	for range tries {
		old, found, err := b.store.Get(ctx, key)
		if err != nil {
			break
		}
		total, _ = strconv.ParseFloat(string(old), 64) // none is 0
		total += amount
		next := strconv.AppendFloat(nil, total, 'f', -1, 64)
		if found {
			ok, err = b.store.CompareAndSwap(ctx, key, old, next, ttl)
		} else {
			ok, err = b.store.SetNX(ctx, key, next, ttl)
		}
		if ok || err != nil {
			return total, ok
		}
	}
	return 0, false
}
