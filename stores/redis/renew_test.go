package redis

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
)

func TestRenewRollsThePasswordUnderTraffic(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *redistest.Redis{"tls": redistest.TLS, "cluster": redistest.Cluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			onMasters := func(args ...any) {
				for _, master := range r.Masters {
					testkit.Must(t, master.Admin.Do(t.Context(), args...).Err())
				}
			}
			s := open(t, r.Settings, "shop").(*store)
			onMasters("acl", "setuser", "successor", "on", ">next-password", "~*", "+@all")
			config := r.Settings
			config.Username, config.Password = "successor", "next-password"

			var calls atomic.Int64
			var done atomic.Bool
			var callers sync.WaitGroup
			for range 4 {
				callers.Go(func() {
					for ; !done.Load(); calls.Add(1) {
						if _, err := s.Incr(t.Context(), "n", time.Hour); err != nil {
							t.Error(err)
						}
					}
				})
			}
			for range 5 {
				before := calls.Load()
				next, err := Opener(config)("shop", slog.New(slog.DiscardHandler))
				testkit.Must(t, err)
				s.Renew(next)
				testkit.Eventually(t, "more calls", func() bool { return calls.Load() > before+50 })
			}
			done.Store(true)
			callers.Wait()

			onMasters("acl", "deluser", redistest.User)
			n, err := s.Incr(t.Context(), "n", time.Hour)
			testkit.Must(t, err)
			equal(t, n, calls.Load()+1)
		})
	}
}
