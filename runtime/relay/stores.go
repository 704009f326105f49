package relay

import (
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/stores"
)

type namedStore struct {
	name string
	stores.Store
}

// A localStore is in the relay's own memory.
type localStore interface {
	OnEviction(func(maxBytes int))
	Bytes() int
}

func (r *relay) storeNamed(name string) stores.Store {
	return r.stores[max(slices.IndexFunc(r.stores, func(s namedStore) bool { return s.name == name }), 0)].Store
}

func (r *relay) openStore(s Store) (stores.Store, error) {
	store, err := s.Open(r.RelayName, r.Logger.With("store", s.Name))
	if err != nil {
		return nil, fmt.Errorf("store %q: %w", s.Name, err)
	}
	return store, nil
}

func (r *relay) addStore(name string, store stores.Store) {
	r.stores = append(r.stores, namedStore{name, store})
	local, ok := store.(localStore)
	if !ok {
		return
	}
	h := r.Part("store", name)
	evictions := h.Metrics.Counter(metric.Evictions, name)
	warnings := h.Warnings("the memory store is full and drops keys before their ttl", "raise its max_bytes under stores, or use redis", time.Minute)
	local.OnEviction(func(maxBytes int) {
		evictions.Add(1)
		warnings.Log("max_bytes", maxBytes)
	})
	r.localStores.Store(new(append(slices.Clip(*r.localStores.Load()), local)))
}

// storedBytes returns how much memory the stores hold.
func (r *relay) storedBytes() (n int64) {
	for _, s := range *r.localStores.Load() {
		n += int64(s.Bytes())
	}
	return n
}
