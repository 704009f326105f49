package history

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/stores"
)

// cacheKeySeparator parts a record's cache keys. It has several if a shadow cached a decision too.
const cacheKeySeparator = "\n"

// A route is what its routers share: one of them records what any of them decided.
type route struct {
	host *host.Host

	mu     sync.Mutex // the admin API reads while a reload adds
	ranked []*History
	models []View // with a history or not
}

func (r *route) add(h *History) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ranked = append(slices.Clone(r.ranked), h)
	slices.SortStableFunc(r.ranked, func(a, b *History) int { return a.rank() - b.rank() })
}

// rank puts the histories with a model first, since their records hold the most.
// Shadows come last, so that trying one changes no record.
func (h *History) rank() int {
	switch {
	case h.Shadow:
		return 2
	case h.View == nil:
		return 1
	}
	return 0
}

// storedKey returns key, or its hash if the route scrubs something in it.
func (r *route) storedKey(key string) string {
	const prefix = "sha256:"
	isHash := len(key) == len(prefix)+2*sha256.Size && strings.HasPrefix(key, prefix)
	if isHash || !slices.ContainsFunc(r.views(), func(v View) bool { return v.Scrubs(key) }) {
		return key
	}
	return fmt.Sprintf("%s%x", prefix, sha256.Sum256([]byte(key)))
}

func (r *route) addView(v View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.models = append(r.models, v)
}

func (r *route) histories() []*History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ranked
}

func (r *route) views() []View {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.models
}

// uncache drops the cached decisions of records, whichever router made them.
func (r *route) uncache(ctx context.Context, records ...stores.CallRecord) error {
	for i := range records {
		if records[i].CacheKey == "" {
			continue
		}
		for key := range strings.SplitSeq(records[i].CacheKey, cacheKeySeparator) {
			for _, v := range r.views() {
				if err := v.Uncache(ctx, key); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// above returns the histories of h's route that outrank it.
func (h *History) above() []*History {
	all := h.route.histories()
	return all[:slices.Index(all, h)]
}

// firstOnStore reports whether no history above h uses its store.
func (h *History) firstOnStore() bool {
	return !slices.ContainsFunc(h.above(), func(e *History) bool { return e.store == h.store })
}

// widestWindow returns the most records that a router of h's route reads from its store.
func (h *History) widestWindow() (entries int) {
	for _, other := range h.route.histories() {
		if other.store == h.store {
			entries = max(entries, other.Settings.Window.MaxEntries)
		}
	}
	return entries
}
