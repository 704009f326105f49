package history

import (
	"context"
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

	mu sync.Mutex // the admin API reads while a reload adds
	// ranked has the histories with a model first, since their records hold the most.
	ranked []*History
	models []View // with a history or not
}

func (r *route) add(h *History) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.ranked, func(other *History) bool { return other.View == nil })
	if at < 0 || h.View == nil {
		at = len(r.ranked)
	}
	r.ranked = slices.Insert(slices.Clone(r.ranked), at, h)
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
