package dedupe

import (
	"context"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/stores"
)

const (
	// maxOwedBytes bounds the keys that wait for the store to take them.
	maxOwedBytes = 8 << 20
	owedOverhead = 96
	owedPause    = 200 * time.Millisecond
)

// owed holds the keys of safe messages that the store could not be given, and writes them when it can.
type owed struct {
	store stores.Store
	// ctx ends when the relay gives up on its work.
	ctx     context.Context
	writing sync.WaitGroup

	mu     sync.Mutex
	keys   map[string]kept
	bytes  int
	closed bool
}

type kept struct {
	id      string
	expires time.Time
}

// add reports false if there is no room for the key.
func (o *owed) add(key string, k kept) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.keys[key]; known {
		return true
	}
	if o.bytes >= maxOwedBytes {
		return false
	}
	if o.keys == nil {
		o.keys = map[string]kept{}
		o.writing.Go(o.write)
	}
	o.keys[key] = k
	o.bytes += len(key) + len(k.id) + owedOverhead
	return true
}

func (o *owed) has(key string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	k, ok := o.keys[key]
	return ok && time.Now().Before(k.expires)
}

// write runs until nothing is owed, or the store fails once the relay is closing.
func (o *owed) write() {
	for {
		key, k, closed, ok := o.next()
		if !ok {
			return
		}
		if ttl := time.Until(k.expires); ttl <= 0 || o.store.Set(o.ctx, key, []byte(k.id), ttl) == nil {
			o.remove(key, k)
		} else if closed || backoff.Sleep(o.ctx, owedPause) != nil {
			return
		}
	}
}

// next returns any key. If there is none, the next add starts another writer.
func (o *owed) next() (key string, k kept, closed, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, k := range o.keys {
		return key, k, o.closed, true
	}
	o.keys = nil
	return "", kept{}, o.closed, false
}

func (o *owed) remove(key string, k kept) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.keys, key)
	o.bytes -= len(key) + len(k.id) + owedOverhead
}

// close makes a last try, and returns how many keys stay unwritten.
func (o *owed) close() int {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.writing.Wait()
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.keys)
}
