package dedupe

import (
	"context"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

// A memoryStore is in this process, and never fails.
type memoryStore interface{ MaxBytes() int }

// local keeps keys in a memory store, and their leases beside it. With a disk
// buffer it writes the keys there too, and reads them back at the next start.
type local struct {
	terms
	disk segment.Store
	log  segment.Log // nil without a disk buffer

	mu     sync.Mutex
	leases map[string]*localLease
}

func openLocal(t terms, disk segment.Store, logName string, maxBytes int) (*local, error) {
	l := &local{terms: t, disk: disk, leases: map[string]*localLease{}}
	if disk == nil {
		return l, nil
	}
	l.log = disk.Cache(logName, int64(maxBytes)) // a record is smaller than its entry in the store
	return l, l.log.Each(func(r segment.Record) {
		if ttl := time.Until(time.Unix(0, r.Due)); ttl > 0 && len(r.Payload) > 0 {
			_ = l.store.Set(context.Background(), r.Route, r.Payload, ttl)
		} else {
			_ = l.store.Delete(context.Background(), r.Route)
		}
	})
}

// record has the key in place of a route. With no id, it frees the key.
func (l *local) record(key, id string) segment.Append {
	return segment.Append{Log: l.log, Record: segment.Record{Route: key, Due: time.Now().Add(l.ttl).UnixNano(), Payload: []byte(id)}}
}

// write does not wait. If it fails, a restart forgets the key.
func (l *local) write(key, id string) {
	if l.log != nil {
		l.disk.Write([]segment.Append{l.record(key, id)}, func(error) {})
	}
}

func (l *local) claim(ctx context.Context, key, id string, wait time.Duration) (relay.Lease, error) {
	var overdue <-chan time.Time
	for {
		lease, ended, err := l.try(key, id)
		switch {
		case err != nil:
			return nil, err
		case lease != nil:
			return lease, nil
		case wait == 0:
			return nil, driver.ErrBusy
		case overdue == nil:
			overdue = time.After(wait)
		}
		select {
		case <-ended:
		case <-overdue:
			return nil, driver.ErrBusy
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// try returns a lease, or else a channel that closes when the one in its way ends.
func (l *local) try(key, id string) (*localLease, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other := l.leases[key]; other != nil {
		return nil, other.ended.Next(), nil
	}
	first, found, _ := l.store.Get(context.Background(), key)
	if found && l.polled {
		_ = l.store.Set(context.Background(), key, first, l.ttl)
		l.write(key, string(first))
	}
	if found {
		return nil, nil, relay.ErrRepeat
	}
	lease := &localLease{local: l, key: key, id: id}
	l.leases[key] = lease
	return lease, nil, nil
}

type localLease struct {
	*local
	key, id string
	written bool
	ended   host.Broadcast
}

func (l *localLease) Append(appends []segment.Append) []segment.Append {
	if l.log == nil {
		return appends
	}
	l.written = true
	return append(appends, l.record(l.key, l.id))
}

func (l *localLease) End(keep bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case keep:
		_ = l.store.Set(context.Background(), l.key, []byte(l.id), l.ttl)
		if !l.written {
			l.write(l.key, l.id)
		}
	case l.written:
		l.write(l.key, "")
	}
	delete(l.leases, l.key)
	l.ended.Wake()
}
