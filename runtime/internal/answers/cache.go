// Package answers keeps in memory what a service has said, for the steps that ask one.
package answers

import (
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxCached      = 10_000
	maxCachedBytes = 64 << 20
)

// A Cache keeps answers for one length of time, so the oldest is the first to expire, and the first to make room.
type Cache struct {
	ttl time.Duration

	mu      sync.Mutex
	answers map[string]cached
	order   []string // the keys, oldest first
	bytes   int
}

type cached struct {
	answer  value.Value
	size    int
	expires time.Time
}

// NewCache returns a cache that keeps each answer for ttl.
func NewCache(ttl time.Duration) *Cache { return &Cache{ttl: ttl, answers: map[string]cached{}} }

// Get returns the answer for key, unless it has expired.
func (c *Cache) Get(key string) (value.Value, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trim()
	entry, ok := c.answers[key]
	return entry.answer, ok
}

// Put keeps key and answer, which holds size bytes.
func (c *Cache) Put(key string, answer value.Value, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.answers[key]; ok { // from a call that ran beside this one
		return
	}
	entry := cached{answer, size + len(key), time.Now().Add(c.ttl)}
	c.answers[key], c.order, c.bytes = entry, append(c.order, key), c.bytes+entry.size
	c.trim()
}

func (c *Cache) trim() {
	for now := time.Now(); len(c.order) > 0; c.order[0], c.order = "", c.order[1:] {
		oldest := c.answers[c.order[0]]
		if len(c.order) <= maxCached && c.bytes <= maxCachedBytes && now.Before(oldest.expires) {
			return
		}
		delete(c.answers, c.order[0])
		c.bytes -= oldest.size
	}
}
