// Package dedupe drops the messages of a source whose key has been seen.
//
// While a message is in flight its key is only leased, and the lease is renewed.
// The key is kept for the ttl once the message is safe. So a refusal, a failure
// or a crash frees it for the sender's retry, and a copy that comes meanwhile
// waits to see which it will be. A poll that sees a kept key renews it. A message
// waits a moment for a store that fails, and then passes; its key is written later.
package dedupe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

const (
	leaseTTL   = 5 * time.Second
	renewAfter = leaseTTL / 3
	// copyWait is how long a caller's copy waits for the first before it is refused as busy.
	copyWait = 25 * time.Second
	// storePatience is how long a message waits for a store that has begun to
	// fail. It outlasts a short freeze, and the opening of the store's breaker.
	storePatience = 3 * time.Second
	// leaseMark starts the value of a leased key. That of a kept key is the message's id.
	leaseMark = "\x00lease:"
)

// New returns the stage.
func New(s settings.Dedupe) intake.Stage { return &stage{settings: s} }

type stage struct {
	settings settings.Dedupe
	prefix   string
	store    stores.Store
	deduped  metric.Counter
	filtered metric.Counter
	failures *logs.Summary
	owed     owed
	down     atomic.Bool // the store has outlasted the patience, and not answered since
}

func (s *stage) Wrap(h *driver.Host, next intake.Func) intake.Func {
	s.prefix, s.store = "dedupe:"+h.Name+":", h.Store(s.settings.Store)
	s.deduped = h.Metrics.Counter(metric.Deduped, h.Name)
	s.filtered = h.Metrics.Counter(metric.Acked, h.Name, driver.Filtered.String())
	s.failures = h.Warnings("message was not checked for being a duplicate", 10*time.Second)
	s.owed.store, s.owed.ctx = s.store, h.Work
	h.OnClose(func(context.Context) {
		if n := s.owed.close(); n > 0 {
			h.Log.Warn("dedupe keys could not be stored, so repeats of their messages will pass", "keys", n)
		}
	})
	return func(ctx context.Context, o intake.Offer) error { return s.take(ctx, o, next) }
}

func (s *stage) take(ctx context.Context, o intake.Offer, next intake.Func) error {
	key, err := s.settings.Key.Render(o.Message)
	if err != nil {
		s.failures.Log("id", o.Message.ID(), "error", "key: "+err.Error())
	}
	if err != nil || strings.TrimSpace(key) == "" {
		return next(ctx, o)
	}
	l := &lease{stage: s, key: s.prefix + key, token: []byte(leaseMark + rand.Text()), id: o.Message.ID(), ack: o.Ack}
	l.polled, l.wantsReply = o.Polled, o.Patience == delivery.NoWait
	switch duplicate, err := l.claim(ctx, o.Patient); {
	case err != nil:
		return err
	case duplicate:
		s.deduped.Add(1)
		s.filtered.Add(1)
		if o.Ack != nil {
			o.Ack.Settle(driver.Outcome{Status: driver.Filtered, Duplicate: true})
		}
		return nil
	}
	l.hold()
	o.Ack = l
	if err = next(ctx, o); err != nil {
		l.end(false)
	}
	return err
}

// A lease is a claim on a key, and the [driver.Ack] that ends it.
type lease struct {
	stage *stage
	key   string
	token []byte
	id    string
	ack   driver.Ack

	polled, wantsReply bool

	mu      sync.Mutex
	renewal *time.Timer // nil once it has ended
}

// claim takes the key, unless a message with it is safe. It waits while another holds the lease.
func (l *lease) claim(ctx context.Context, patient bool) (duplicate bool, err error) {
	store, start := l.stage.store, time.Now()
	var failingSince time.Time
	for n := 1; ; n++ {
		if l.stage.owed.has(l.key) {
			return true, nil
		}
		var held []byte
		var found bool
		claimed, err := store.SetNX(ctx, l.key, l.token, leaseTTL)
		if err == nil && !claimed {
			held, found, err = store.Get(ctx, l.key)
		}
		if err == nil {
			failingSince = time.Time{}
			l.stage.down.Store(false)
		} else if failingSince.IsZero() {
			failingSince = time.Now()
		}
		switch {
		case err != nil && ctx.Err() == nil && (l.stage.down.Load() || time.Since(failingSince) > storePatience):
			l.stage.down.Store(true)
			l.stage.failures.Log("id", l.id, "error", err.Error())
			return false, nil
		case claimed || bytes.Equal(held, l.token): // a repeated request can find its own first try
			return false, nil
		case found && !bytes.HasPrefix(held, []byte(leaseMark)):
			if l.polled { // if the store fails, the next poll tries again
				_, _ = store.CompareAndSwap(ctx, l.key, held, held, l.stage.ttl())
			}
			return true, nil
		case !patient && time.Since(start) > copyWait:
			return false, driver.ErrBusy
		}
		if err := backoff.Sleep(ctx, backoff.Wait(n, time.Millisecond, 100*time.Millisecond, "equal")); err != nil {
			return false, err
		}
	}
}

func (l *lease) hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal = time.AfterFunc(renewAfter, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.renewal == nil {
			return
		}
		ctx, store := context.Background(), l.stage.store
		if renewed, err := store.CompareAndSwap(ctx, l.key, l.token, l.token, leaseTTL); err == nil && !renewed {
			_, _ = store.SetNX(ctx, l.key, l.token, leaseTTL) // the store lost it; the next renewal tries again
		}
		l.renewal.Reset(renewAfter)
	})
}

func (l *lease) Stored() {
	if stored, ok := l.ack.(driver.StoredAck); ok {
		stored.Stored()
	}
}

// Settle ends the lease before the sender hears, so that its next message finds the key as it should be.
func (l *lease) Settle(o driver.Outcome) bool {
	l.end(l.isSuccess(o))
	return l.ack != nil && l.ack.Settle(o)
}

// isSuccess reports whether the sender takes o for one. After any other answer
// it may send the message again, or a corrected one, and that must pass.
func (l *lease) isSuccess(o driver.Outcome) bool {
	switch {
	case o.Status == driver.Failed:
		return false
	case l.polled: // it hears nothing, and would bring a bad item at every poll
		return true
	case o.Reply != nil && o.Reply.Status >= 300:
		return false
	}
	return o.Status != driver.DeadLettered || !o.Invalid && !l.wantsReply
}

func (s *stage) ttl() time.Duration { return cmp.Or(s.settings.TTL, time.Hour) }

func (l *lease) end(safe bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewal != nil {
		l.renewal.Stop()
		l.renewal = nil
	}
	ctx, s := context.Background(), l.stage
	if !safe { // if the store fails, the lease runs out by itself
		_, _ = s.store.CompareAndSwap(ctx, l.key, l.token, nil, leaseTTL)
		return
	}
	err := s.store.Set(ctx, l.key, []byte(l.id), s.ttl())
	if err != nil && !s.owed.add(l.key, kept{l.id, time.Now().Add(s.ttl())}) {
		s.failures.Log("id", l.id, "error", "its key was not stored, and too many others wait: "+err.Error())
	}
}
