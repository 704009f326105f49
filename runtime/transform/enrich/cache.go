package enrich

import (
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxCached      = 10_000
	maxCachedBytes = 64 << 20
)

// A cache keeps answers for one length of time, so the oldest is the first to expire, and the first to make room.
type cache struct {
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

// cacheKey joins what an answer depends on with line breaks, which no URL or header holds.
func cacheKey(r *httpclient.Request) string {
	parts := []string{r.Target}
	for _, f := range r.Header {
		parts = append(parts, f.Name, f.Value)
	}
	return strings.Join(parts, "\n")
}

func (c *cache) get(key string) (value.Value, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trim()
	entry, ok := c.answers[key]
	return entry.answer, ok
}

func (c *cache) put(key string, answer value.Value, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.answers[key]; ok { // from a call that ran beside this one
		return
	}
	entry := cached{answer, size + len(key), time.Now().Add(c.ttl)}
	c.answers[key], c.order, c.bytes = entry, append(c.order, key), c.bytes+entry.size
	c.trim()
}

func (c *cache) trim() {
	for now := time.Now(); len(c.order) > 0; c.order[0], c.order = "", c.order[1:] {
		oldest := c.answers[c.order[0]]
		if len(c.order) <= maxCached && c.bytes <= maxCachedBytes && now.Before(oldest.expires) {
			return
		}
		delete(c.answers, c.order[0])
		c.bytes -= oldest.size
	}
}
