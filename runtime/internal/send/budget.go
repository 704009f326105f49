package send

import (
	"context"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/window"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

const budgetWindow = 10 * time.Second

// A budget limits a destination's retries. A nil budget allows them all.
type budget struct {
	settings settings.RetryBudget
	store    stores.KV // if set, its counts decide for as long as it answers
	prefix   string

	mu    sync.Mutex
	tries window.Window // retries are marked
}

func newBudget(h *host.Host, s settings.RetryBudget) *budget {
	if !*s.Enabled {
		return nil
	}
	b := &budget{settings: s, prefix: "budget:" + h.Name, tries: window.New(budgetWindow)}
	if s.Store != "" {
		b.store = h.Store(s.Store)
	}
	return b
}

func (b *budget) countFirstTries(ctx context.Context, n int) {
	if b == nil {
		return
	}
	b.mu.Lock()
	b.tries.Add(window.Counts{All: n})
	b.mu.Unlock()
	if b.store != nil {
		_, _ = b.store.Incr(ctx, b.key("req", time.Now()), 2*budgetWindow) // the local count stands in
	}
}

// spend takes one retry, if one is left.
func (b *budget) spend(ctx context.Context) bool {
	if b == nil {
		return true
	}
	counts, shared := b.shared(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !shared {
		counts = b.tries.Add(window.Counts{})
	}
	if b.left(counts) < 1 {
		return false
	}
	b.tries.Add(window.Counts{All: 1, Marked: 1})
	return true
}

// shared returns the counts of all replicas, and then counts a retry in the store
// if they allow one. Counting refused ones too would use up what later traffic earns.
func (b *budget) shared(ctx context.Context) (window.Counts, bool) {
	if b.store == nil {
		return window.Counts{}, false
	}
	now := time.Now()
	first, err := b.stored(ctx, b.key("req", now))
	if err != nil {
		return window.Counts{}, false
	}
	retries, err := b.stored(ctx, b.key("retry", now))
	if counts := (window.Counts{All: first + retries, Marked: retries}); err != nil || b.left(counts) < 1 {
		return counts, err == nil
	}
	taken, err := b.store.Incr(ctx, b.key("retry", now), 2*budgetWindow) // another replica may have been quicker
	return window.Counts{All: first + int(taken) - 1, Marked: int(taken) - 1}, err == nil
}

func (b *budget) stored(ctx context.Context, key string) (int, error) {
	text, _, err := b.store.Get(ctx, key)
	n, _ := strconv.Atoi(string(text)) // none is 0
	return n, err
}

func (b *budget) key(kind string, at time.Time) string {
	return b.prefix + ":" + kind + ":" + strconv.FormatInt(at.Unix()/int64(budgetWindow.Seconds()), 10)
}

func (b *budget) remaining() float64 {
	if b == nil {
		return -1
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.left(b.tries.Add(window.Counts{}))
}

func (b *budget) left(c window.Counts) float64 {
	allowed := b.settings.Ratio*float64(c.All-c.Marked) + budgetWindow.Seconds()*b.settings.MinPerSecond
	return max(math.Floor(allowed+1e-9)-float64(c.Marked), 0)
}
