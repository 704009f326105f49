// Package observe tests the admin API, reloads, traces and metrics on built relays.
package observe

import (
	"bufio"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const spec = `
version: 1
name: observed
secrets:
  ADMIN: env:ADMIN
  PATH_KEY: env:PATH_KEY
  DEST_KEY: env:DEST_KEY
  ROUTE_KEY: env:ROUTE_KEY
  OTEL_KEY: env:OTEL_KEY
  REDIS_KEY: env:REDIS_KEY
server:
  admin: { listen: "127.0.0.1:0", token: "{{secrets.ADMIN}}" }
observability:
  logs: { level: debug }
  otel:
    endpoint: "{{env.COLLECTOR}}"
    insecure: true
    headers: { X-Team: "{{secrets.OTEL_KEY}}" }
    service_name: shop
    sample_ratio: "{{env.RATIO}}"
stores:
  - { name: shared, type: redis, addr: "{{env.REDIS}}", username: "{{env.REDIS_USER}}", password: "{{secrets.REDIS_KEY}}", timeout: 5s }
sources:
  - { name: in, type: http, listen: "{{env.LISTEN}}", path: /in }
  - { name: once, type: http, listen: "{{env.LISTEN}}", path: /once, dedupe: { key: "{{.json.n}}" } }
  - { name: lines, type: stdin }
destinations:
  - name: ledger
    type: http
    url: "{{env.SINK}}/{{secrets.PATH_KEY}}"
    headers: { Authorization: "Bearer {{secrets.DEST_KEY}}" }
    retry: { attempts: 2, backoff: 1ms }
    circuit_breaker: { min_requests: 1000 }
  - { name: out, type: stdout, format: body }
dead_letter: { type: file, path: dead.jsonl }
routes:
  - name: orders
    from: [in, once]
    transforms:
      - jq: '.n += 1'
      - headers: { set: { X-Route-Key: "{{secrets.ROUTE_KEY}}" } }
    to: [ledger]
  - { name: echo, from: [lines], to: [out] }
`

// marker is in every secret.
const marker = "MARKER"

type relay struct {
	*rig.Process
	t               *testing.T
	sink, collector *rig.Sink
	// vars is what its env file holds.
	vars  rig.Env
	token string
}

// start takes pairs of a variable and its value.
func start(t *testing.T, vars ...string) *relay {
	r := &relay{t: t, sink: rig.NewSink(t), collector: rig.NewSink(t), token: marker + "-admin"}
	r.vars = rig.Env{
		"SINK": r.sink.URL, "COLLECTOR": strings.TrimPrefix(r.collector.URL, "http://"), "RATIO": "1",
		"LISTEN": "127.0.0.1:0", "REDIS": r.refuser(), "REDIS_USER": "", "ADMIN": r.token,
		"PATH_KEY": marker + "-path", "DEST_KEY": marker + "-dest&<1>", "ROUTE_KEY": marker + "-route",
		"OTEL_KEY": marker + "-otel", "REDIS_KEY": marker + "-redis",
	}
	r.Process = rig.Build(t, spec).Start(t, rig.Options{Args: []string{"--env-file", "env"}, Files: map[string]string{"env": r.envFile(vars)}})
	return r
}

// refuser returns the address of a server that is no Redis.
func (r *relay) refuser() string { return strings.TrimPrefix(rig.NewSink(r.t).URL, "http://") }

func (r *relay) envFile(changes []string) (text string) {
	for pair := range slices.Chunk(changes, 2) {
		r.vars[pair[0]] = pair[1]
	}
	for name, value := range r.vars {
		text += name + "=" + value + "\n"
	}
	return text
}

// set rewrites the env file.
func (r *relay) set(changes ...string) {
	r.t.Helper()
	testkit.Must(r.t, os.WriteFile(r.Path("env"), []byte(r.envFile(changes)), 0o600))
}

func (r *relay) post(body string, headers ...string) rig.Answer {
	r.t.Helper()
	return rig.Post(r.t, r.URL("in")+"/in", body, headers...)
}

// admin calls the API with the token, and checks the status.
func (r *relay) admin(code int, method, path, body string) string {
	r.t.Helper()
	a, err := rig.Do(method, r.Admin()+path, strings.NewReader(body), "Authorization", "Bearer "+r.token)
	if err != nil || a.Code != code {
		r.t.Fatalf("%s %s: %+v, %v; want %d", method, path, a, err, code)
	}
	return a.Body
}

// tail starts to watch, and returns a function that waits for the next event.
func (r *relay) tail(query string) (next func() string) {
	r.t.Helper()
	req, err := http.NewRequest(http.MethodGet, r.Admin()+"/v1/tail"+query, nil)
	testkit.Must(r.t, err)
	req.Header.Set("Authorization", "Bearer "+r.token)
	resp, err := (&http.Client{Timeout: rig.Patience}).Do(req)
	testkit.Must(r.t, err)
	r.t.Cleanup(func() { resp.Body.Close() })
	equal(r.t, "the type", resp.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewReader(resp.Body)
	return func() (event string) {
		r.t.Helper()
		for !strings.HasSuffix(event, "\n\n") {
			line, err := lines.ReadString('\n')
			testkit.Must(r.t, err)
			event += line
		}
		return event
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
