package drivertest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

// Host returns what a relay would lend to a driver. Its log goes to the test's.
func Host(t testing.TB, name string) *driver.Host {
	r := &host.Relay{
		RelayName: "test", Logger: slog.New(slog.NewTextHandler(t.Output(), nil)), Registry: metric.Off, Masker: new(secret.Masker),
		Work: t.Context(), Stopping: t.Context(), Ending: t.Context(),
		Fail: func(err error) { t.Errorf("the driver stopped the relay: %v", err) },
	}
	store := sync.OnceValue(func() stores.Store { return memory.NewCache(1 << 20) })
	r.Store = func(string) stores.Store { return store() }
	t.Cleanup(r.FlushLogs) // or a summary would write to a test that has ended
	return r.Part("driver", name)
}

// An Arrival is a message that a source has handed over.
type Arrival struct {
	*message.Message
	// Buried is the reason why it was dead-lettered, and acknowledged, in place of being routed.
	Buried string
	ack    driver.Ack
}

// Settle tells the source the outcome, if it wants to know.
func (a Arrival) Settle(o driver.Outcome) {
	if a.ack != nil {
		a.ack.Settle(o)
	}
}

// Ack settles a as delivered.
func (a Arrival) Ack() { a.Settle(driver.Outcome{Status: driver.Delivered}) }

// Nack settles a as failed.
func (a Arrival) Nack() {
	a.Settle(driver.Outcome{Status: driver.Failed, Err: errors.New("failed by the test")})
}

// An Intake is a [driver.Intake] that leaves each outcome to the test. Set its fields before the source runs.
type Intake struct {
	Source   settings.Source
	Arrivals chan Arrival
	// Rejected counts the input that did not become a message.
	Rejected atomic.Int64
}

// NewIntake returns one with room for 1,000 messages.
func NewIntake() *Intake { return &Intake{Arrivals: make(chan Arrival, 1000)} }

// Next waits for a message.
func (in *Intake) Next(t testing.TB) Arrival {
	t.Helper()
	select {
	case a := <-in.Arrivals:
		return a
	case <-time.After(Patience):
		t.Fatalf("waited %v for a message", Patience)
		return Arrival{}
	}
}

// MaxBodyBytes implements [driver.Intake].
func (in *Intake) MaxBodyBytes(fallback int) int {
	return cmp.Or(int(in.Source.MaxBodyBytes), fallback)
}

// Settings implements [driver.Intake].
func (in *Intake) Settings() *settings.Source { return &in.Source }

// Route implements [driver.Intake].
func (*Intake) Route(*driver.Batch) {}

// Admit implements [driver.Intake].
func (in *Intake) Admit(ctx context.Context, b *driver.Batch) error {
	defer b.Reset()
	b.Refused = nil
	if b.InOrder {
		ctx = context.WithoutCancel(ctx)
	}
	for i, m := range b.Messages {
		a := Arrival{Message: m.Clone()}
		if len(b.Acks) > 0 {
			a.ack = b.Acks[i]
		}
		if b.Refusal != nil {
			a.Settle(driver.Outcome{Status: driver.DeadLettered, Err: b.Refusal})
			a.ack, a.Buried = nil, b.Refusal.Reason
		}
		if b.Impatient && len(in.Arrivals) == cap(in.Arrivals) {
			return refuse(b, i, driver.ErrBusy)
		}
		select {
		case in.Arrivals <- a:
		case <-ctx.Done():
			return refuse(b, i, ctx.Err())
		}
	}
	return nil
}

// refuse gives back the messages of b from an index on.
func refuse(b *driver.Batch, from int, why error) error {
	b.Refused = slices.Clone(b.Acks[min(from, len(b.Acks)):])
	return why
}

// Reserve implements [driver.Intake].
func (in *Intake) Reserve(context.Context, int) (func(), error) { return func() {}, nil }

// Reject implements [driver.Intake].
func (in *Intake) Reject(string, bool, error) { in.Rejected.Add(1) }

// Start opens and runs a source. The function that it returns, which the test's
// end also calls, stops the source and acks whatever the test has not looked at.
func Start(t testing.TB, s driver.Source, in *Intake) (stop func()) {
	t.Helper()
	testkit.Must(t, s.Open(Host(t, "in")))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx, in) }()
	stop = sync.OnceFunc(func() {
		cancel()
		for deadline := time.After(Patience); ; {
			select {
			case a := <-in.Arrivals:
				a.Ack()
			case err := <-ended:
				if err != nil {
					t.Errorf("the source ended with %v", err)
				}
				return
			case <-deadline:
				t.Errorf("waited %v for the source to end", Patience)
				return
			}
		}
	})
	t.Cleanup(stop)
	return stop
}

// Open opens a destination until the test ends.
func Open(t testing.TB, d driver.Destination) driver.Destination {
	t.Helper()
	h := Host(t, "out")
	h.WantReply = true
	testkit.Must(t, d.Open(h))
	testkit.Must(t, h.Start())
	t.Cleanup(func() { testkit.Must(t, d.Close()) })
	return d
}
