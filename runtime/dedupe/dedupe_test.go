package dedupe

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

// A freezable store fails while it is frozen.
type freezable struct {
	stores.Store
	frozen atomic.Bool
}

var errFrozen = errors.New("no answer")

func (f *freezable) SetNX(ctx context.Context, k string, v []byte, ttl time.Duration) (bool, error) {
	if f.frozen.Load() {
		return false, errFrozen
	}
	return f.Store.SetNX(ctx, k, v, ttl)
}

func (f *freezable) Set(ctx context.Context, k string, v []byte, ttl time.Duration) error {
	if f.frozen.Load() {
		return errFrozen
	}
	return f.Store.Set(ctx, k, v, ttl)
}

// replica returns a function that offers the one message, keeps its key, and reports whether it passed.
func replica(t *testing.T, store stores.Store, polled bool) func() bool {
	r := &host.Relay{Logger: slog.New(slog.DiscardHandler), Registry: metric.Off, Work: t.Context(), Store: func(string) stores.Store { return store }}
	d := New(settings.Dedupe{Key: settings.Template{Text: "key"}, TTL: time.Minute})
	testkit.Must(t, d.Open(r.Part("source", "in"), nil, polled))
	return func() bool {
		lease, err := d.Claim(t.Context(), message.New(nil), time.Minute)
		if errors.Is(err, relay.ErrRepeat) {
			return false
		}
		testkit.Must(t, err)
		lease.End(true)
		return true
	}
}

func TestOnlyAPollRenewsAKey(t *testing.T) {
	for polled, want := range map[bool]int{true: 1, false: 5} {
		synctest.Test(t, func(t *testing.T) {
			for _, store := range []stores.Store{memory.New(), &freezable{Store: memory.New()}} {
				offer, passed := replica(t, store, polled), 0
				for range 10 {
					if offer() {
						passed++
					}
					time.Sleep(40 * time.Second)
				}
				if passed != want {
					t.Errorf("polled %v, on %T: %d passed", polled, store, passed)
				}
			}
		})
	}
}

func TestShortFreezeLetsNoRepeatPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &freezable{Store: memory.New()}
		offer := replica(t, store, false)
		offer()
		store.frozen.Store(true)
		time.AfterFunc(2500*time.Millisecond, func() { store.frozen.Store(false) })
		if offer() {
			t.Error("the repeat passed")
		}
	})
}

func TestKeyThatCouldNotBeWrittenIsWrittenLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &freezable{Store: memory.New()}
		first, second := replica(t, store, false), replica(t, store, false)
		store.frozen.Store(true)
		if !first() || first() {
			t.Error("while the store is down, a message must pass, and its repeat at the same replica must not")
		}
		store.frozen.Store(false)
		time.Sleep(time.Second)
		if second() {
			t.Error("the repeat passed at another replica")
		}
		time.Sleep(time.Minute) // for the log's summaries
	})
}
