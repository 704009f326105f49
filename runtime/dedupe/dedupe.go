// Package dedupe finds the messages of a source whose key has been seen.
//
// While a message is in flight its key is only leased. The key is kept for the
// ttl once the message is safe. So a refusal, a failure or a crash frees it for the
// sender's retry, and a copy that comes meanwhile waits to see which it will be.
package dedupe

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
	"github.com/hikyakuc/hikyakuc/stores"
)

// New returns the deduper of one source.
func New(s settings.Dedupe) relay.Deduper { return &deduper{settings: s} }

type deduper struct {
	settings settings.Dedupe
	prefix   string
	keys     keyStore
	remote   bool
	deduped  metric.Counter
	failures *host.LogSummary
}

// A keyStore leases keys, with the contract of [relay.Deduper.Claim].
type keyStore interface {
	claim(ctx context.Context, key, id string, wait time.Duration) (relay.Lease, error)
}

// terms are what both kinds of keyStore are given.
type terms struct {
	store stores.Store
	ttl   time.Duration
	// polled says that a repeat renews its key.
	polled bool
}

func (d *deduper) Open(h *driver.Host, disk segment.Store, polled bool) (err error) {
	d.prefix = "dedupe:" + h.Name + ":"
	d.deduped = h.Metrics.Counter(metric.Deduped, h.Name)
	d.failures = h.Warnings("message was not checked for being a duplicate",
		"correct the template of the dedupe key, or mend its store", 10*time.Second)
	t := terms{h.Store(d.settings.Store), d.settings.WithDefaults().TTL, polled}
	if store, ok := t.store.(memoryStore); ok {
		d.keys, err = openLocal(t, disk, "dedupe."+h.Name, store.MaxBytes())
		return err
	}
	d.keys, d.remote = openRemote(t, h, d.failures), true
	return nil
}

func (d *deduper) IsRemote() bool { return d.remote }

func (d *deduper) Claim(ctx context.Context, m *message.Message, wait time.Duration) (relay.Lease, error) {
	key, err := d.settings.Key.Append(append(make([]byte, 0, len(d.prefix)+40), d.prefix...), m)
	if err != nil {
		d.failures.Log("id", m.ID(), "error", "key: "+err.Error())
	}
	if err != nil || len(bytes.TrimSpace(key[len(d.prefix):])) == 0 {
		return nil, nil //nolint:nilnil // it has no key
	}
	lease, err := d.keys.claim(ctx, value.View(key), m.ID(), wait)
	if errors.Is(err, relay.ErrRepeat) {
		d.deduped.Add(1)
	}
	return lease, err
}
