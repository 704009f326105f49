// Package memory is a store in the relay's own memory. It is bounded: when it
// is full, what was used longest ago goes first, whatever its ttl.
package memory

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

// defaultBytes bounds values, and likewise history.
var defaultBytes = int(settings.MemoryStore{}.WithDefaults().MaxBytes)

type store struct {
	mu     sync.Mutex
	values *table
	keys   *lru[routeKey, *past]
	index  map[string]map[string]string // message id → route → key
}

// New returns an empty store.
func New() stores.Store { return newStore(math.MaxInt, defaultBytes) }

// NewCache returns a store that keeps at most so many values.
func NewCache(entries int) stores.Store { return newStore(entries, defaultBytes) }

func newStore(entries, maxBytes int) *store {
	s := &store{values: newTable(entries, maxBytes), index: map[string]map[string]string{}}
	s.keys = newLRU[routeKey](maxBytes, func(p *past) { s.unindex(p.records) })
	return s
}

// Opener returns what opens a store of type memory.
func Opener(keys settings.MemoryStore) stores.Opener {
	return func(string, *slog.Logger) (stores.Store, error) {
		return newStore(math.MaxInt, int(min(keys.WithDefaults().MaxBytes, math.MaxInt))), nil
	}
}

// OnEviction has evicted called, with the store's bound, for each entry that is
// dropped before it expires. It is for set-up.
func (s *store) OnEviction(evicted func(maxBytes int)) {
	s.values.evicted = func() { evicted(s.values.maxBytes) }
	s.keys.evicted = s.values.evicted
}

// MaxBytes returns the bound on its values.
func (s *store) MaxBytes() int { return s.values.maxBytes }

// Bytes returns roughly how much memory the store holds.
func (s *store) Bytes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values.bytes + s.keys.bytes
}

func (*store) Health() error { return nil }
func (*store) Close() error  { return nil }

func (s *store) Get(_ context.Context, k string) ([]byte, bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, _, ok := s.values.get(k); ok {
		return []byte(v), true, nil
	}
	return nil, false, nil
}

func (s *store) Set(_ context.Context, k string, v []byte, ttl time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values.put(k, v, ttl)
	return nil
}

func (s *store) SetNX(_ context.Context, k string, v []byte, ttl time.Duration) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, _, ok := s.values.get(k); ok {
		return false, nil
	}
	s.values.put(k, v, ttl)
	return true, nil
}

func (s *store) CompareAndSwap(_ context.Context, k string, old, next []byte, ttl time.Duration) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, _, ok := s.values.get(k); !ok || v != string(old) {
		return false, nil
	}
	if next == nil {
		s.values.remove(k)
	} else {
		s.values.put(k, next, ttl)
	}
	return true, nil
}

func (s *store) Incr(_ context.Context, k string, ttl time.Duration) (n int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, left, ok := s.values.get(k); ok {
		if n, err = strconv.ParseInt(v, 10, 64); err != nil {
			return 0, errors.New("the value is not a counter")
		}
		ttl = left
	}
	s.values.put(k, strconv.AppendInt(nil, n+1, 10), ttl)
	return n + 1, nil
}

func (s *store) Delete(_ context.Context, k string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values.remove(k)
	return nil
}
