// Package redis tests relays that share a Redis.
package redis

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/stores"
)

func TestMain(m *testing.M) { rig.Main(m) }

// spec lacks only the line that says where Redis is.
const spec = `
version: 1
name: shop
genkit:
  systemone:
    custom: [{provider: local, base_url: "{{env.MODEL}}"}]
sources:
  - {name: triage, type: http, listen: "127.0.0.1:0", path: /triage}
  - {name: cached, type: http, listen: "127.0.0.1:0", path: /cached}
  - {name: local, type: http, listen: "127.0.0.1:0", path: /local}
  - {name: metered, type: http, listen: "127.0.0.1:0", path: /metered}
  - {name: flaky, type: http, listen: "127.0.0.1:0", path: /flaky}
  - {name: once, type: http, listen: "127.0.0.1:0", path: /once, dedupe: {key: "{{.json.event}}"}}
destinations:
  - {name: shipping, type: http, url: "{{env.SINK}}/shipping", timeout: 1m}
  - {name: billing, type: http, url: "{{env.SINK}}/billing"}
  - {name: desk, type: http, url: "{{env.SINK}}/desk", timeout: 1m}
  - name: flaky
    type: http
    url: "{{env.FLAKY}}"
    retry: {attempts: 10, backoff: 1ms, max_backoff: 1ms}
    retry_budget: {store: main, ratio: 0.01, min_per_second: 0.3}
    circuit_breaker: {enabled: false}
    fallback: [desk]
routes:
  - name: triage
    from: [triage]
    router:
      type: ai
      model: local/m
      instructions: Pick a team.
      candidates: &teams [{name: shipping, description: Parcels}, {name: billing, description: Money}]
      input: {redact: [$.card]}
      history: {key: "{{.json.customer}}", ttl: 1h, sticky: {enabled: true, mode: always_last}}
      fallback: [{type: static, to: [desk]}]
  - name: cached
    from: [cached]
    router:
      type: ai
      model: local/m
      instructions: Pick a team.
      candidates: *teams
      input: {redact: [$.card]}
      cache: {store: main, key: "{{.json.text}}"}
      history: {key: "{{.json.customer}}", ttl: 1h, window: {max_entries: 1}}
      fallback: [{type: static, to: [desk]}]
  - name: local
    from: [local]
    router:
      type: ai
      model: local/m
      candidates: *teams
      cache: {key: "{{.json.text}}"}
      history: {key: "{{.json.customer}}", ttl: 1h}
  - name: metered
    from: [metered]
    router:
      type: ai
      model: local/m
      instructions: Pick a team.
      candidates: *teams
      budget: {store: main, max_calls_per_minute: 3}
      fallback: [{type: static, to: [desk]}]
  - {name: flaky, from: [flaky], to: [flaky]}
  - {name: once, from: [once], to: [desk]}
dead_letter: {type: file, path: /dev/full} # so that a message can fail
server:
  admin: {listen: "127.0.0.1:0"}
secrets: {PASSWORD: "env:PASSWORD"}
stores:
  - name: main
    type: redis
    username: relay
    password: "{{secrets.PASSWORD}}"
    timeout: "{{env.TIMEOUT}}"
    circuit_breaker: {open_for: 300ms}
    `

// A world is a Redis, and the servers that the relays on it talk to.
type world struct {
	*testing.T
	redis       *redistest.Redis
	timeout     string
	model       *modeltest.Server
	sink, flaky *rig.Sink
}

func newWorld(t *testing.T, start func(testing.TB) *redistest.Redis) *world {
	t.Parallel()
	return &world{T: t, redis: start(t), model: modeltest.NewServer(t), sink: rig.NewSink(t), flaky: rig.NewSink(t, rig.Reply{Code: 500})}
}

type relay struct {
	*rig.Process
	w *world
}

func (w *world) start() relay {
	w.Helper()
	s := w.redis.Settings
	where, addr := `addr: "{{env.REDIS}}"`, s.Addr
	env := rig.Env{"MODEL": w.model.URL, "SINK": w.sink.URL, "FLAKY": w.flaky.URL, "PASSWORD": s.Password, "TIMEOUT": cmp.Or(w.timeout, "5s")}
	switch {
	case s.Sentinel != nil:
		where, addr = `sentinel: {master_name: main, addrs: ["{{env.REDIS}}"], password: "{{env.SENTINEL}}"}`, s.Sentinel.Addrs[0]
		env["SENTINEL"] = s.Sentinel.Password
	case s.Cluster != nil:
		where, addr = `cluster: {addrs: ["{{env.REDIS}}"]}`, s.Cluster.Addrs[0]
	}
	env["REDIS"] = addr
	return relay{rig.Build(w, spec+where).Start(w, rig.Options{Env: env}), w}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// keys returns the relays' keys, without their prefix, and their values.
func (w *world) keys() map[string]string { return w.redis.Dump(w, "hikyaku:shop:") }

func ticket(customer, text string) string {
	return fmt.Sprintf(`{"customer":%q,"text":%q,"card":"4111-secret"}`, customer, text)
}

func (r relay) url(source string) string { return r.URL(source) + "/" + source }

// send posts a message, and returns the destination that got it, or "" if none did.
func (r relay) send(source, body string) string {
	r.w.Helper()
	before := len(r.w.sink.Requests())
	if a := rig.Post(r.w, r.url(source), body); a.Code != http.StatusOK {
		r.w.Fatalf("%s answered %d %s", source, a.Code, a.Body)
	}
	var got []string
	for _, request := range r.w.sink.Requests()[before:] {
		got = append(got, request.Target[1:])
	}
	return strings.Join(got, " ")
}

func (r relay) admin(method, path, body string) rig.Answer {
	r.w.Helper()
	a, err := rig.Do(method, r.Admin()+path, strings.NewReader(body), "Content-Type", "application/json")
	if err != nil {
		r.w.Fatal(err)
	}
	return a
}

// awaitHistory waits until the relay reads n records of a key.
func (r relay) awaitHistory(route, key string, n int) []stores.CallRecord {
	r.w.Helper()
	var page struct{ Records []stores.CallRecord }
	testkit.Eventually(r.w, fmt.Sprint(n, " records of ", key), func() bool {
		a := r.admin(http.MethodGet, "/v1/history/"+route+"/"+key, "")
		return a.Code == http.StatusOK && json.Unmarshal([]byte(a.Body), &page) == nil && len(page.Records) == n
	})
	return page.Records
}

// awaitStore waits until /readyz says text of the store.
func (r relay) awaitStore(text string) {
	r.w.Helper()
	testkit.Eventually(r.w, "the store to be "+text, func() bool {
		var state struct{ Stores map[string]string }
		a := r.admin(http.MethodGet, "/readyz", "")
		return a.Code == http.StatusOK && json.Unmarshal([]byte(a.Body), &state) == nil && strings.HasPrefix(state.Stores["main"], text)
	})
}
