package send

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// sendFunc is a destination made of one function.
type sendFunc func(ctx context.Context, m *message.Message) error

func (sendFunc) Open(*driver.Host) error { return nil }
func (sendFunc) Close() error            { return nil }
func (f sendFunc) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	return nil, f(ctx, m)
}

func answer(status int) sendFunc {
	return func(context.Context, *message.Message) error {
		if status == 200 {
			return nil
		}
		return driver.StatusError(status)
	}
}

var hang sendFunc = func(ctx context.Context, _ *message.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

type world map[string]*Destination

func (w world) add(s settings.Destination, drv driver.Destination) *Destination {
	r := &host.Relay{Logger: slog.New(slog.DiscardHandler), Registry: metric.Off, Masker: new(secret.Masker)}
	s.Policy = s.Inherit(settings.Policy{Retry: settings.Retry{Jitter: "none"}})
	s.Concurrency = max(s.Concurrency, 1)
	d := New(r.Part("destination", s.Name), s, nil, NewClient(s.Name, drv))
	w[s.Name] = d
	d.Link(w)
	return d
}

func with(p settings.Policy, drv driver.Destination) *Destination {
	return world{}.add(settings.Destination{Name: "d", Policy: p}, drv)
}

func deliver(ctx context.Context, d *Destination) *Item {
	it := &Item{Message: message.New(nil)}
	d.Deliver(ctx, &Round{Items: []*Item{it}})
	return it
}

func trail(it *Item) string {
	var hops []string
	for _, h := range append(slices.Clip(it.Earlier), it.Hop) {
		hops = append(hops, fmt.Sprintf("%s:%d:%v", h.Destination, h.Attempts, h.Outcome))
	}
	return strings.Join(hops, " ")
}

func TestTagsDecideRetries(t *testing.T) {
	for _, c := range []struct {
		retryOn, neverOn []string
		status           int
		want             bool
	}{
		{nil, nil, 500, true},
		{nil, nil, 404, false},
		{nil, nil, 429, true},
		{nil, nil, 408, true},
		{nil, nil, 300, true},
		{[]string{"503"}, nil, 500, true},
		{[]string{"503"}, nil, 429, false},
		{[]string{"404"}, nil, 404, true},
		{nil, []string{"504"}, 504, true},
		{nil, []string{"500"}, 500, false},
		{[]string{}, []string{"5XX"}, 502, false},
		{[]string{}, []string{}, 400, false},
	} {
		retry := settings.Retry{RetryOn: c.retryOn, NeverOn: c.neverOn}.Inherit(settings.Retry{})
		if got := Retryable(&retry, driver.StatusError(c.status)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestWaitsBetweenTries(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		retry settings.Retry
		hint  time.Duration
		want  []time.Duration
	}{
		"doubling to the cap": {settings.Retry{Backoff: s, MaxBackoff: 5 * s}, 0, []time.Duration{0, s, 3 * s, 7 * s, 12 * s}},
		"inherited cap rises": {settings.Retry{Attempts: 2, Backoff: 30 * s}, 0, []time.Duration{0, 30 * s}},
		"retry-after":         {settings.Retry{Attempts: 2, Jitter: "full"}, 3 * s, []time.Duration{0, 3 * s}},
		"retry-after capped":  {settings.Retry{Attempts: 2}, time.Hour, []time.Duration{0, 10 * s}},
		"retry-after ignored": {settings.Retry{Attempts: 2, Backoff: s, RespectRetryAfter: new(false)}, 3 * s, []time.Duration{0, s}},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var got []time.Duration
			deliver(t.Context(), with(settings.Policy{Retry: c.retry}, sendFunc(func(_ context.Context, m *message.Message) error {
				got = append(got, time.Since(start))
				if n, _ := m.Attributes.Get("delivery.attempt"); n.Float() != float64(len(got)) {
					t.Errorf("%s: try %d is numbered %v", name, len(got), n.Float())
				}
				return &driver.Error{Err: errors.New("no"), RetryAfter: c.hint}
			})))
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: tried at %v, want %v", name, got, c.want)
			}
		})
	}
}

func TestJitterSpreadsWaits(t *testing.T) {
	for jitter, least := range map[string]time.Duration{"full": 0, "equal": time.Second / 2} {
		synctest.Test(t, func(t *testing.T) {
			var waits []time.Duration
			for range 50 {
				retry := settings.Retry{Attempts: 2, Backoff: time.Second, Jitter: jitter}
				waits = append(waits, deliver(t.Context(), with(settings.Policy{Retry: retry}, answer(500))).Hop.Duration)
			}
			if low, high := slices.Min(waits), slices.Max(waits); low < least || high > time.Second || high-low < time.Second/8 {
				t.Errorf("%s: waits from %v to %v", jitter, low, high)
			}
		})
	}
}

func TestFallbacksAreDepthFirstAndEachOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, twice := world{}, settings.Policy{Retry: settings.Retry{Attempts: 2}}
		w.add(settings.Destination{Name: "d"}, sendFunc(func(context.Context, *message.Message) error { panic("bug") }))
		w.add(settings.Destination{Name: "e"}, answer(200))
		w.add(settings.Destination{Name: "c", Fallback: []string{"d", "e"}}, answer(404))
		w.add(settings.Destination{Name: "b", Fallback: []string{"d"}, Policy: twice}, hang)
		a := w.add(settings.Destination{Name: "a", Fallback: []string{"b", "c"}}, answer(503))
		if got, want := trail(deliver(t.Context(), a)), "a:5:exhausted b:2:exhausted d:1:permanent c:1:permanent e:1:ok"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestDeadlineSkipsFallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := world{}
		w.add(settings.Destination{Name: "b"}, answer(200))
		a := w.add(settings.Destination{Name: "a", Fallback: []string{"b"}, Policy: settings.Policy{Deadline: 7 * time.Second}}, hang)
		if it := deliver(t.Context(), a); trail(it) != "a:2:deadline" || it.Hop.Duration != 7*time.Second {
			t.Errorf("got %s after %v", trail(it), it.Hop.Duration)
		}
	})
}

func TestLateAnswerStands(t *testing.T) {
	for want, answer := range map[string]error{"d:1:ok": nil, "d:1:permanent": driver.StatusError(400), "d:2:exhausted": context.Canceled} {
		synctest.Test(t, func(t *testing.T) {
			it := deliver(t.Context(), with(settings.Policy{Retry: settings.Retry{Attempts: 2}}, sendFunc(func(context.Context, *message.Message) error {
				time.Sleep(6 * time.Second)
				return answer
			})))
			if trail(it) != want || it.Hop.Outcome == Exhausted && driver.Classify(it.Hop.Err).Class != driver.Timeout {
				t.Errorf("got %s: %v", trail(it), it.Hop.Err)
			}
		})
	}
}

func TestAttemptCarriesItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var left []time.Duration
		var ended error
		d := with(settings.Policy{Timeout: 2 * time.Second, Retry: settings.Retry{Attempts: 3}}, sendFunc(func(ctx context.Context, _ *message.Message) error {
			deadline, _ := ctx.Deadline()
			if left = append(left, time.Until(deadline)); len(left) == 3 {
				<-ctx.Done()
				ended = ctx.Err()
			}
			return errors.New("no")
		}))
		d.Endpoints[0].timeouts.parent = t.Context()
		deliver(t.Context(), d)
		if !slices.Equal(left, slices.Repeat([]time.Duration{2 * time.Second}, 3)) || !errors.Is(ended, context.DeadlineExceeded) {
			t.Errorf("had %v left, and ended with %v", left, ended)
		}
	})
}

func TestOwnShortageIsNotHeldAgainstTheDestination(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		policy := settings.Policy{Retry: settings.Retry{Attempts: 1}, CircuitBreaker: settings.CircuitBreaker{MinRequests: 2}}
		d := with(policy, sendFunc(func(context.Context, *message.Message) error {
			if calls++; calls < 30 {
				return fmt.Errorf("dial: %w", syscall.EMFILE)
			}
			return nil
		}))
		if got := trail(deliver(t.Context(), d)); got != "d:1:ok" || !d.Up() {
			t.Errorf("got %s", got)
		}
	})
}

func TestBudgetCapsRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := with(settings.Policy{
			Retry:          settings.Retry{Backoff: time.Millisecond},
			RetryBudget:    settings.RetryBudget{MinPerSecond: 1},
			CircuitBreaker: settings.CircuitBreaker{Enabled: new(false)},
		}, answer(500))
		attempts := 0
		for range 100 {
			attempts += deliver(t.Context(), d).Attempts()
		}
		if attempts != 100+20+10 {
			t.Errorf("%d attempts for 100 messages", attempts)
		}
		time.Sleep(10 * time.Second)
		if got := trail(deliver(t.Context(), d)); got != "d:5:exhausted" {
			t.Errorf("once the window has passed: %s", got)
		}
	})
}

func TestOnlyTransientFailuresOpenTheBreaker(t *testing.T) {
	policy := settings.Policy{Retry: settings.Retry{Attempts: 1}, CircuitBreaker: settings.CircuitBreaker{MinRequests: 2}}
	for want, drv := range map[string]sendFunc{"d:0:breaker_open": answer(500), "d:1:permanent": answer(400), "d:1:cancelled": hang} {
		synctest.Test(t, func(t *testing.T) {
			d := with(policy, drv)
			var it *Item
			for range 3 {
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Second, cancel)
				it = deliver(ctx, d)
			}
			if trail(it) != want {
				t.Errorf("got %s, want %s", trail(it), want)
			}
		})
	}
}

func TestConcurrencyBoundsSendsAndNotWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inFlight atomic.Int32
		s := settings.Destination{Name: "d", Concurrency: 2, Policy: settings.Policy{Retry: settings.Retry{Attempts: 2, Backoff: time.Minute}}}
		d := world{}.add(s, sendFunc(func(context.Context, *message.Message) error {
			defer inFlight.Add(-1)
			if inFlight.Add(1) > 2 {
				t.Error("more than two sends at once")
			}
			time.Sleep(time.Second)
			return errors.New("no")
		}))
		start := time.Now()
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() { deliver(t.Context(), d) })
		}
		all.Wait()
		if time.Since(start) != time.Minute+4*time.Second {
			t.Errorf("took %v", time.Since(start))
		}
	})
}

// flakyBatcher refuses the body "b" once.
type flakyBatcher struct {
	sendFunc
	calls []string
}

func (f *flakyBatcher) SendBatch(_ context.Context, msgs []*message.Message, errs []error) {
	call := ""
	for i, m := range msgs {
		call += m.BodyText()
		if m.BodyText() == "b" && len(f.calls) == 0 {
			errs[i] = errors.New("no")
		}
	}
	f.calls = append(f.calls, call)
}

func TestOnlyTheFailedPartOfABatchIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Round
		for _, body := range []string{"b", "a", "b", "c"} {
			p.Items = append(p.Items, &Item{Message: message.New([]byte(body))})
		}
		drv := new(flakyBatcher)
		with(settings.Policy{}, drv).Deliver(t.Context(), &p)
		if !slices.Equal(drv.calls, []string{"babc", "bb"}) || trail(p.Items[0]) != "d:2:ok" || trail(p.Items[1]) != "d:1:ok" {
			t.Errorf("calls %q gave %s and %s", drv.calls, trail(p.Items[0]), trail(p.Items[1]))
		}
	})
}
