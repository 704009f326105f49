// Package zone finds time zones by name for CEL expressions. It embeds the
// zone database, so only relays whose expressions can name a zone link it.
package zone

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a relay's image has no zone files
)

// maxCached bounds the cache, since names may come from messages.
const maxCached = 1024

var (
	mu     sync.RWMutex
	cached = map[string]*time.Location{}
)

// Load is time.LoadLocation with a cache. name may be a view of a body.
func Load(name string) (*time.Location, error) {
	mu.RLock()
	location := cached[name]
	mu.RUnlock()
	if location != nil {
		return location, nil
	}
	name = strings.Clone(name)
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, err
	}
	mu.Lock()
	defer mu.Unlock()
	if len(cached) < maxCached {
		cached[name] = location
	}
	return location, nil
}
