package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/stores"
)

// ErrNoHistory says that there is no such route, or that it keeps no history.
var ErrNoHistory = errors.New("no route of that name keeps history")

// A Registry is the histories of a relay, as operators reach them.
type Registry struct {
	mu     sync.Mutex
	routes map[string]*route
}

type registryKey struct{}

// Of returns the registry of a relay.
func Of(r *host.Relay) *Registry {
	return host.Shared(r, registryKey{}, func() *Registry { return &Registry{routes: map[string]*route{}} })
}

// routeOf returns the route that h is opening, in place of any from before a reload.
func routeOf(h *host.Host) *route {
	r := Of(h.Relay)
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.routes[h.Name]; known == nil || known.host != h {
		r.routes[h.Name] = &route{host: h}
	}
	return r.routes[h.Name]
}

// AddView makes a router's cache and redaction known to the histories of its route.
func AddView(h *host.Host, v View) { routeOf(h).addView(v) }

// histories returns those of a route, or of all routes if it is empty.
func (r *Registry) histories(route string) (all []*History, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.routes)) {
		if route == "" || name == route {
			all = append(all, r.routes[name].histories()...)
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%w: %q", ErrNoHistory, route)
	}
	return all, nil
}

// A Page is one key's history, as a model would be sent it.
type Page struct {
	Route   string              `json:"route"`
	Key     string              `json:"key"`
	System  string              `json:"system,omitempty"`
	Records []stores.CallRecord `json:"records"`
	Turns   []decision.Turn     `json:"turns"`
}

// Show returns the window of a key.
func (r *Registry) Show(ctx context.Context, route, key string) (*Page, error) {
	all, err := r.histories(route)
	if err != nil {
		return nil, err
	}
	records, err := all[0].recent(ctx, all[0].route.storedKey(key))
	if err != nil {
		return nil, err
	}
	const next = "(the next message)"
	page := &Page{Route: route, Key: key, Records: append([]stores.CallRecord{}, records...)}
	if view := all[0].View; view != nil {
		page.System, page.Turns = view.Turns(records, next)
	} else {
		page.Turns = append(Turns(records), decision.Turn{Role: "user", Content: next})
	}
	return page, nil
}

// A changeReporter is a store that says which records it changed, so that no cached decision outlives them.
type changeReporter interface {
	Correct(ctx context.Context, msgID string, fb stores.Feedback) ([]stores.CallRecord, error)
	Purge(ctx context.Context, route, key string) ([]stores.CallRecord, error)
}

// Correct sets feedback on a message's record in every route, and returns one of them.
func (r *Registry) Correct(ctx context.Context, msgID string, fb stores.Feedback) (stores.CallRecord, error) {
	all, _ := r.histories("")
	var corrected []stores.CallRecord
	var errs []error
	asked := map[stores.Store]bool{}
	for _, h := range all {
		if asked[h.store] {
			continue
		}
		asked[h.store] = true
		h.writer.await(ctx, func(w *write) bool { return w.record.MsgID == msgID })
		records, err := correct(ctx, h.store, msgID, fb)
		corrected = append(corrected, records...)
		if !errors.Is(err, stores.ErrNotFound) {
			errs = append(errs, err)
		}
	}
	for _, rec := range corrected {
		if histories, _ := r.histories(rec.Route); histories != nil {
			histories[0].corrections.Add(1)
			errs = append(errs, histories[0].route.uncache(ctx, rec))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return stores.CallRecord{}, err
	}
	if corrected == nil {
		return stores.CallRecord{}, stores.ErrNotFound
	}
	return corrected[0], nil
}

func correct(ctx context.Context, store stores.Store, msgID string, fb stores.Feedback) ([]stores.CallRecord, error) {
	if t, ok := store.(changeReporter); ok {
		return t.Correct(ctx, msgID, fb)
	}
	rec, err := store.Feedback(ctx, msgID, fb)
	if err != nil {
		return nil, err
	}
	return []stores.CallRecord{rec}, nil
}

// A finder is a store that has an index of messages.
type finder interface {
	Find(ctx context.Context, msgID string) ([]stores.CallRecord, error)
}

// Find returns a message's record in every route, or [stores.ErrNotFound].
func (r *Registry) Find(ctx context.Context, msgID string) (found []stores.CallRecord, err error) {
	all, _ := r.histories("")
	asked := map[stores.Store]bool{}
	for _, h := range all {
		if asked[h.store] {
			continue
		}
		asked[h.store] = true
		h.writer.await(ctx, func(w *write) bool { return w.record.MsgID == msgID })
		records, err := find(ctx, h.store, msgID)
		if err != nil {
			return nil, err
		}
		found = append(found, records...)
	}
	if found == nil {
		return nil, stores.ErrNotFound
	}
	return found, nil
}

func find(ctx context.Context, store stores.Store, msgID string) (records []stores.CallRecord, err error) {
	if f, ok := store.(finder); ok {
		return f.Find(ctx, msgID)
	}
	err = store.Records(ctx, "", time.Time{}, func(rec stores.CallRecord) error {
		if rec.MsgID == msgID {
			records = append(records, rec)
		}
		return nil
	})
	return records, err
}

// Forget removes a key's records and their cached decisions. A message that is
// still being delivered is caught by the store's tombstone.
func (r *Registry) Forget(ctx context.Context, route, key string) error {
	all, err := r.histories(route)
	for _, h := range all {
		if err == nil && h.firstOnStore() {
			err = h.forget(ctx, key) // as it was stored before the route had input.scrub
			if stored := h.route.storedKey(key); err == nil && stored != key {
				err = h.forget(ctx, stored)
			}
		}
	}
	return err
}

func (h *History) forget(ctx context.Context, key string) error {
	route := h.host.Name
	// The cache goes first: if that fails, the records are still there to say what is left.
	records, err := h.store.Recent(ctx, route, key, stores.Window{})
	if err == nil {
		err = h.route.uncache(ctx, records...)
	}
	if err != nil {
		return err
	}
	if t, ok := h.store.(changeReporter); ok {
		records, err = t.Purge(ctx, route, key)
	} else {
		records, err = nil, h.store.Forget(ctx, route, key)
	}
	h.writer.await(ctx, func(w *write) bool { return w.record.Route == route && w.record.Key == key })
	return errors.Join(err, ctx.Err(), h.route.uncache(ctx, records...))
}

// Export calls fn with the records of a route, or of all, that are no older than
// since or their ttl.
func (r *Registry) Export(ctx context.Context, route string, since time.Time, fn func(stores.CallRecord) error) error {
	all, err := r.histories(route)
	for _, h := range all {
		if err != nil || !h.firstOnStore() {
			continue
		}
		h.writer.await(ctx, func(w *write) bool { return w.record.Route == h.host.Name })
		from := time.Now().Add(-h.Settings.TTL)
		if since.After(from) {
			from = since
		}
		err = h.store.Records(ctx, h.host.Name, from, fn)
	}
	return err
}
