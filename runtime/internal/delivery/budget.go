package delivery

import (
	"math"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/window"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const budgetWindow = 10 * time.Second

// A budget limits a destination's retries. A nil budget allows them all.
type budget struct {
	settings settings.RetryBudget

	mu    sync.Mutex
	tries window.Window // retries are marked
}

func newBudget(s settings.RetryBudget) *budget {
	if !*s.Enabled {
		return nil
	}
	return &budget{settings: s, tries: window.New(budgetWindow)}
}

func (b *budget) countFirstTry() {
	if b != nil {
		b.mu.Lock()
		b.tries.Add(window.Counts{All: 1})
		b.mu.Unlock()
	}
}

// spend takes one retry, if one is left.
func (b *budget) spend() bool {
	if b == nil {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left(b.tries.Add(window.Counts{})) < 1 {
		return false
	}
	b.tries.Add(window.Counts{All: 1, Marked: 1})
	return true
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
