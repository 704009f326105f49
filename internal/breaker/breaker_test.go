package breaker

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var moves []State
		b := New(settings.CircuitBreaker{MinRequests: 4, HalfOpenMax: 2}.Inherit(settings.CircuitBreaker{}),
			func(s State) { moves = append(moves, s) })
		call := func(verdicts ...Verdict) {
			t.Helper()
			for _, v := range verdicts {
				permit, ok := b.Allow()
				if !ok {
					t.Fatalf("refused after %v", moves)
				}
				b.Report(permit, v)
			}
		}
		refused := func() {
			t.Helper()
			if _, ok := b.Allow(); ok {
				t.Fatalf("allowed after %v", moves)
			}
		}

		call(Failed, Failed, Failed)
		time.Sleep(time.Minute) // they leave the window
		late, _ := b.Allow()
		call(Abandoned, Passed, Passed, Failed, Failed)
		refused()

		time.Sleep(30 * time.Second)
		call(Abandoned, Abandoned, Passed, Failed)
		refused()

		time.Sleep(30 * time.Second)
		call(Passed)
		b.Report(late, Failed)
		last, _ := b.Allow()
		refused()
		b.Report(last, Passed)
		call(Failed, Failed, Failed)

		if want := []State{Open, HalfOpen, Open, HalfOpen, Closed}; !slices.Equal(moves, want) {
			t.Errorf("moves %v, want %v", moves, want)
		}
	})
}
