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
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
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

// replica returns a function that offers the one message, settles it with an outcome, and reports whether it passed.
func replica(t *testing.T, store stores.Store) func(intake.Offer, driver.Outcome) bool {
	r := &host.Relay{Logger: slog.New(slog.DiscardHandler), Registry: metric.Off, Work: t.Context(), Store: func(string) stores.Store { return store }}
	var ack driver.Ack
	take := New(settings.Dedupe{Key: settings.Template{Text: "key"}, TTL: time.Minute}).Wrap(r.Part("source", "in"), func(_ context.Context, o intake.Offer) error {
		ack = o.Ack
		return nil
	})
	return func(o intake.Offer, outcome driver.Outcome) bool {
		ack, o.Message = nil, message.New(nil)
		testkit.Must(t, take(t.Context(), o))
		if ack != nil {
			ack.Settle(outcome)
		}
		return ack != nil
	}
}

var (
	caller    = intake.Offer{Patience: delivery.Withdrawn}
	delivered = driver.Outcome{Status: driver.Delivered}
)

func TestOnlyASuccessKeepsTheKey(t *testing.T) {
	responding, polled := intake.Offer{Patience: delivery.NoWait}, intake.Offer{Polled: true}
	for name, c := range map[string]struct {
		offer   intake.Offer
		outcome driver.Outcome
		kept    bool
	}{
		"delivered":        {caller, delivered, true},
		"filtered":         {caller, driver.Outcome{Status: driver.Filtered}, true},
		"dead-lettered":    {caller, driver.Outcome{Status: driver.DeadLettered}, true},
		"failed":           {caller, driver.Outcome{Status: driver.Failed}, false},
		"invalid":          {caller, driver.Outcome{Status: driver.DeadLettered, Invalid: true}, false},
		"no reply":         {responding, driver.Outcome{Status: driver.DeadLettered}, false},
		"a redirect":       {responding, driver.Outcome{Status: driver.Delivered, Reply: &driver.Reply{Status: 302}}, false},
		"a poll's invalid": {polled, driver.Outcome{Status: driver.DeadLettered, Invalid: true}, true},
	} {
		offer := replica(t, memory.New())
		offer(c.offer, c.outcome)
		if passed := offer(c.offer, delivered); passed == c.kept {
			t.Errorf("%s: the repeat passed: %v", name, passed)
		}
	}
}

func TestOnlyAPollRenewsAKey(t *testing.T) {
	for polled, want := range map[bool]int{true: 1, false: 5} {
		synctest.Test(t, func(t *testing.T) {
			offer, passed := replica(t, memory.New()), 0
			for range 10 {
				if offer(intake.Offer{Polled: polled, Patience: delivery.OnlyCopy}, delivered) {
					passed++
				}
				time.Sleep(40 * time.Second)
			}
			if passed != want {
				t.Errorf("polled %v: %d passed", polled, passed)
			}
		})
	}
}

func TestShortFreezeLetsNoRepeatPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &freezable{Store: memory.New()}
		offer := replica(t, store)
		offer(caller, delivered)
		store.frozen.Store(true)
		time.AfterFunc(2500*time.Millisecond, func() { store.frozen.Store(false) })
		if offer(caller, delivered) {
			t.Error("the repeat passed")
		}
	})
}

func TestKeyThatCouldNotBeWrittenIsWrittenLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &freezable{Store: memory.New()}
		first, second := replica(t, store), replica(t, store)
		store.frozen.Store(true)
		if !first(caller, delivered) || first(caller, delivered) {
			t.Error("while the store is down, a message must pass, and its repeat at the same replica must not")
		}
		store.frozen.Store(false)
		time.Sleep(time.Second)
		if second(caller, delivered) {
			t.Error("the repeat passed at another replica")
		}
		time.Sleep(time.Minute) // for the log's summaries
	})
}
