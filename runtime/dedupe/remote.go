package dedupe

import (
	"bytes"
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

const (
	leaseTTL   = 5 * time.Second
	renewAfter = leaseTTL / 3
	// storePatience is how long a message waits for a store that has begun to
	// fail. It outlasts a short freeze, and the opening of the store's breaker.
	storePatience = 3 * time.Second
	// leaseMark starts the value of a leased key. That of a kept key is the message's id.
	leaseMark = "\x00lease:"
)

// remote keeps keys and their leases in a store that replicas share. A message
// waits a moment for a store that fails, and then passes; its key is written later.
type remote struct {
	terms
	failures *host.LogSummary
	owed     owed
	down     atomic.Bool // the store has outlasted the patience, and not answered since
}

func openRemote(t terms, h *driver.Host, failures *host.LogSummary) *remote {
	r := &remote{terms: t, failures: failures}
	r.owed.store, r.owed.ctx = t.store, h.Work
	h.OnClose(func(context.Context) {
		if n := r.owed.close(); n > 0 {
			h.Log.Warn("dedupe keys could not be stored, so repeats of their messages will pass", "keys", n,
				"help", "mend Redis, and expect some duplicates")
		}
	})
	return r
}

func (r *remote) claim(ctx context.Context, key, id string, wait time.Duration) (relay.Lease, error) {
	l := &remoteLease{remote: r, key: key, id: id, token: []byte(leaseMark + rand.Text())}
	start := time.Now()
	var failingSince time.Time
	for n := 1; ; n++ {
		if r.owed.has(key) {
			return nil, relay.ErrRepeat
		}
		held, err := l.take(ctx)
		if err == nil {
			failingSince = time.Time{}
			r.down.Store(false)
		} else if failingSince.IsZero() {
			failingSince = time.Now()
		}
		switch {
		case err != nil && ctx.Err() == nil && (r.down.Load() || time.Since(failingSince) > storePatience):
			r.down.Store(true)
			r.failures.Log("id", id, "error", err.Error())
			return l.hold(), nil
		case err != nil || held == nil:
		case bytes.Equal(held, l.token):
			return l.hold(), nil
		case !bytes.HasPrefix(held, []byte(leaseMark)):
			if r.polled { // if the store fails, the next poll tries again
				_, _ = r.store.CompareAndSwap(ctx, key, held, held, r.ttl)
			}
			return nil, relay.ErrRepeat
		case time.Since(start) >= wait:
			return nil, driver.ErrBusy
		}
		if err := backoff.Sleep(ctx, backoff.Wait(n, time.Millisecond, 100*time.Millisecond, "equal")); err != nil {
			return nil, err
		}
	}
}

// A remoteLease is renewed until it ends, so that a crash frees its key soon.
type remoteLease struct {
	*remote
	key, id string
	token   []byte

	mu      sync.Mutex
	renewal *time.Timer // nil once it has ended
}

// take returns the key's value once it has tried to set that, or nil if the key has just gone.
func (l *remoteLease) take(ctx context.Context) (held []byte, err error) {
	claimed, err := l.store.SetNX(ctx, l.key, l.token, leaseTTL)
	if claimed || err != nil {
		return l.token, err
	}
	held, _, err = l.store.Get(ctx, l.key) // a repeated request can find its own first try
	return held, err
}

func (l *remoteLease) hold() *remoteLease {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal = time.AfterFunc(renewAfter, l.renew)
	return l
}

func (l *remoteLease) renew() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewal == nil {
		return
	}
	ctx := context.Background()
	if renewed, err := l.store.CompareAndSwap(ctx, l.key, l.token, l.token, leaseTTL); err == nil && !renewed {
		_, _ = l.store.SetNX(ctx, l.key, l.token, leaseTTL) // the store lost it; the next renewal tries again
	}
	l.renewal.Reset(renewAfter)
}

func (*remoteLease) Append(appends []segment.Append) []segment.Append { return appends }

func (l *remoteLease) End(keep bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal.Stop()
	l.renewal = nil
	ctx := context.Background()
	if !keep { // if the store fails, the lease runs out by itself
		_, _ = l.store.CompareAndSwap(ctx, l.key, l.token, nil, leaseTTL)
		return
	}
	err := l.store.Set(ctx, l.key, []byte(l.id), l.ttl)
	if err != nil && !l.owed.add(l.key, kept{l.id, time.Now().Add(l.ttl)}) {
		l.failures.Log("id", l.id, "error", "its key was not stored, and too many others wait: "+err.Error())
	}
}
