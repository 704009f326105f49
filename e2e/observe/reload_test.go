package observe

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestReloadUnderTrafficDropsNothing(t *testing.T) {
	t.Parallel()
	r := start(t, "COLLECTOR", "")
	var sent atomic.Int64
	var done atomic.Bool
	var callers sync.WaitGroup
	stop := func() { done.Store(true); callers.Wait() }
	defer stop()
	url := r.URL("in") + "/in"
	for range 4 {
		callers.Go(func() {
			for !done.Load() {
				if a, err := rig.Do("POST", url, strings.NewReader(fmt.Sprintf(`{"n":%d}`, sent.Add(1)))); err != nil || a.Code != 200 {
					t.Errorf("%+v, %v", a, err)
					return
				}
			}
		})
	}
	for round := range 6 {
		key := fmt.Sprint("key-", round)
		r.set("DEST_KEY", key, "ROUTE_KEY", key)
		if round%2 == 0 {
			testkit.Contains(t, r.admin(200, "POST", "/reload", ""), `{"status":"reloaded"}`)
		} else {
			r.Signal(syscall.SIGHUP)
		}
		testkit.Eventually(t, "a request with "+key, func() bool {
			return slices.ContainsFunc(r.sink.Requests(), func(req rig.Request) bool {
				return req.Header.Get("Authorization") == "Bearer "+key && req.Header.Get("X-Route-Key") == key
			})
		})
	}
	stop()
	bodies := slices.Sorted(slices.Values(r.sink.Bodies()))
	equal(t, "requests", len(bodies), int(sent.Load()))
	equal(t, "distinct requests", len(slices.Compact(bodies)), int(sent.Load()))
	r.AwaitMetric(`hikyaku_reloads_total{outcome="ok"}`, 6)
}

func TestRefusedReloadKeepsTheOldValues(t *testing.T) {
	t.Parallel()
	r := start(t, "DEST_KEY", "old")
	delete(r.vars, "ROUTE_KEY")
	r.set("DEST_KEY", "new", "ADMIN", "new-token")
	testkit.Contains(t, r.admin(422, "POST", "/reload", ""), "secret ROUTE_KEY")
	r.set("ROUTE_KEY", "back", "LISTEN", "127.0.0.1:1", "COLLECTOR", "")
	testkit.Contains(t, r.admin(422, "POST", "/reload", ""), "only a restart", "sources[0].listen", "observability.otel.endpoint")
	r.AwaitMetric(`hikyaku_reloads_total{outcome="invalid"}`, 1)
	r.AwaitMetric(`hikyaku_reloads_total{outcome="needs_restart"}`, 1)
	r.post(`{"n":1}`)
	equal(t, "the credential", r.sink.Await(1)[0].Header.Get("Authorization"), "Bearer old")
}

func TestReloadSwapsTheTokenAndTheCollectorsKey(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.set("ADMIN", "new-token", "OTEL_KEY", "new-key")
	r.admin(200, "POST", "/reload", "")
	r.admin(401, "GET", "/debug/state", "")
	r.token = "new-token"
	r.admin(200, "GET", "/debug/state", "")
	r.post(`{"n":1}`)
	equal(t, "the key", r.collector.Await(1)[0].Header.Get("X-Team"), "new-key")
}

func TestReloadMendsAStoresPassword(t *testing.T) {
	t.Parallel()
	r := start(t, "REDIS", redistest.Standalone(t).Settings.Addr, "REDIS_USER", redistest.User)
	health := func(text string) {
		testkit.Eventually(t, text, func() bool { return strings.Contains(r.admin(200, "GET", "/debug/state", ""), text) })
	}
	health("WRONGPASS")
	r.set("REDIS_KEY", redistest.Password)
	r.admin(200, "POST", "/reload", "")
	health(`"shared":"ok"`)
	for range 2 {
		rig.Post(t, r.URL("once")+"/once", `{"n":1}`)
	}
	equal(t, "sent", r.sink.Bodies(), []string{`{"n":2}`})
	equal(t, "exit status", r.Stop().Status, 0)
}
