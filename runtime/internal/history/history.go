// Package history remembers where each key's messages went, for routers to go by.
//
// Records are written in the background, after delivery, and a store that is
// down never stops a message. Until a record is stored, this process reads it
// from memory, so a follow-up sent the moment a message is answered sees it.
// Other replicas see it a round trip later.
package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A View is how a router shows messages and their history to a model.
type View interface {
	// Describe returns what a record may hold of m: the state, or if summary is set, that.
	Describe(m *message.Message, summary settings.Template) string
	// Turns returns what the model is sent for records and the present state.
	Turns(records []stores.CallRecord, state string) (system string, turns []decision.Turn)
	// Scrubs reports whether text holds something that no record may.
	Scrubs(text string) bool
	// Uncache drops a cached decision.
	Uncache(ctx context.Context, cacheKey string) error
}

// A History is the history of one router. It is safe for concurrent use once open.
type History struct {
	Settings settings.History
	// View is nil for a router that has no model.
	View View
	// Shadow marks the history of a shadow router, which records only what no other does.
	Shadow bool

	host   *host.Host
	store  stores.Store
	writer *writer
	route  *route
	// catchAll is where the route's last resort sends every message, if it has one.
	catchAll []string

	hits, misses, failedReads, readErrors, corrections metric.Counter
	failures, strayNames                               *host.LogSummary
}

// Open finds the store, and makes the history known to the admin API.
func (h *History) Open(route *host.Host) {
	h.host, h.store = route, route.Store(h.Settings.Store)
	h.writer = writerOf(route, h.store)
	h.route = routeOf(route)
	for _, e := range h.route.histories() {
		h.Settings.TTL = cmp.Or(h.Settings.TTL, e.Settings.TTL)
	}
	h.Settings = h.Settings.WithDefaults()
	window := &h.Settings.Window
	window.MaxAge = min(cmp.Or(window.MaxAge, h.Settings.TTL), h.Settings.TTL)

	h.hits = route.Metrics.Counter(metric.HistoryReads, route.Name, "hit")
	h.misses = route.Metrics.Counter(metric.HistoryReads, route.Name, "empty")
	h.failedReads = route.Metrics.Counter(metric.HistoryReads, route.Name, "error")
	h.readErrors = route.Metrics.Counter(metric.HistoryErrors, "read")
	h.corrections = route.Metrics.Counter(metric.Feedback, route.Name)
	h.failures = route.Warnings("history could not be read", "mend the history's store", 10*time.Second)
	h.strayNames = route.Warnings("X-Hikyaku-Reroute names no destination, and is ignored",
		"have the receiver send the name of a destination in the spec", 10*time.Second)
	h.route.add(h)
}

// key returns whose history m belongs to, or "" if nobody's.
func (h *History) key(m *message.Message) string {
	if key, err := h.Settings.Key.Render(m); err == nil && strings.TrimSpace(key) != "" {
		return h.route.storedKey(key)
	}
	return ""
}

// Read returns the window of m's key, oldest first. It is empty if m has no key.
func (h *History) Read(ctx context.Context, m *message.Message) ([]stores.CallRecord, error) {
	key := h.key(m)
	if key == "" {
		return nil, nil
	}
	records, err := h.recent(ctx, key)
	switch {
	case err != nil:
		h.failedReads.Add(1)
		h.readErrors.Add(1)
		h.failures.Log("error", err.Error())
	case len(records) == 0:
		h.misses.Add(1)
	default:
		h.hits.Add(1)
	}
	// A message that comes again replaces its record, and forget could no longer find what that had cached.
	if i := indexOf(records, m.ID()); i >= 0 && !decision.IsDryRun(ctx) {
		_ = h.route.uncache(ctx, records[i]) // it expires anyway
	}
	return records, err
}

func (h *History) recent(ctx context.Context, key string) ([]stores.CallRecord, error) {
	// Taken first: a record that is written meanwhile is then in one or both.
	unwritten := h.writer.unwritten(h.host.Name, key)
	window := stores.Window(h.Settings.Window)
	records, err := h.store.Recent(ctx, h.host.Name, key, window)
	if err != nil {
		return nil, err
	}
	for _, rec := range unwritten {
		switch i := indexOf(records, rec.MsgID); {
		case i >= 0: // as the store will replace it
			rec.Feedback = cmp.Or(rec.Feedback, records[i].Feedback)
			records[i] = rec
		case time.Since(rec.At) <= window.MaxAge:
			records = append(records, rec)
		}
	}
	return records[max(len(records)-window.MaxEntries, 0):], nil
}

// indexOf returns where a message is among records, or -1.
func indexOf(records []stores.CallRecord, msgID string) int {
	for i := range records {
		if records[i].MsgID == msgID {
			return i
		}
	}
	return -1
}

// declared returns those of names that are destinations, each once.
func (h *History) declared(names []string) (kept []string) {
	for _, name := range names {
		if !h.host.Declared(name) {
			h.strayNames.Log("name", strings.Clone(cutText(name, 100)))
		} else if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
