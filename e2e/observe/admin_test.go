package observe

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestRoutesNeedTheToken(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.token = "wrong"
	for _, route := range []string{"POST /reload", "GET /debug/config", "GET /debug/state", "GET /v1/tail", "POST /v1/dlq/replay"} {
		method, path, _ := strings.Cut(route, " ")
		r.admin(401, method, path, "")
	}
}

func TestDebugRoutes(t *testing.T) {
	t.Parallel()
	r := start(t)
	testkit.Contains(t, r.admin(200, "GET", "/debug/state", ""), `"ready":true`, `"listeners_up":true`, `"breaker":"closed"`, `"shared (default)"`)
	config := r.admin(200, "GET", "/debug/config", "")
	testkit.Contains(t, config, "name: observed", "Bearer {{secrets.DEST_KEY}}", "{{env.SINK}}")
	if again, _, err := compiler.Load([]string{"-"}, compiler.Options{Stdin: strings.NewReader(config)}); again == nil {
		t.Errorf("it does not compile (%v):\n%s", err, config)
	}
}

func TestTail(t *testing.T) {
	t.Parallel()
	r := start(t, "COLLECTOR", "")
	r.admin(404, "GET", "/v1/tail?source=absent", "")
	all, lines := r.tail(""), r.tail("?source=lines")
	r.post(`{"n":1}`, "Idempotency-Key", "m1")
	testkit.Contains(t, all(), "event: received\ndata: {\"type\":\"received\"", `"id":"m1"`, `"body":{"n":1}`)
	testkit.Contains(t, all(), "event: done\n", `"status":"delivered"`, `"route":"orders"`, `"served_by":"ledger"`, `"router":"static"`)
	fmt.Fprintln(r.Stdin, "a line")
	testkit.Contains(t, lines(), `"type":"received"`, `"body_text":"a line"`)
	testkit.Contains(t, lines(), `"type":"done"`, `"served_by":"out"`)
	equal(t, "exit status with a tail open", r.Stop().Status, 0)
}

func TestReplayRunsTheStepsWithASecret(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.sink.Script(rig.Reply{Code: 400}, rig.Reply{})
	r.post(`{"n":1}`, "Idempotency-Key", "m1")
	letter := r.Read("dead.jsonl")
	testkit.Contains(t, letter, `"before_secrets":true`, `"body":{"n":2}`)
	r.set("ROUTE_KEY", "rolled")
	r.admin(200, "POST", "/reload", "")

	equal(t, "results", rig.Lines(r.admin(200, "POST", "/v1/dlq/replay", "\ufeff{torn\r\n\r\n"+letter)), []string{
		`{"line":1,"status":"invalid","error":"envelope is not a JSON object"}`,
		`{"line":3,"id":"m1","status":"delivered"}`,
	})
	sent := r.sink.Await(2)[1]
	equal(t, "the body", sent.Body, `{"n":2}`)
	equal(t, "the route's secret", sent.Header.Get("X-Route-Key"), "rolled")

	r.admin(400, "POST", "/v1/dlq/replay?to=absent", letter)
	r.admin(200, "POST", "/v1/dlq/replay?to=out", letter)
	equal(t, "output", r.AwaitOutput(1), []string{`{"n":2}`})
	equal(t, "the file", r.Read("dead.jsonl"), letter)

	r.sink.Script(rig.Reply{Code: 400})
	testkit.Contains(t, r.admin(200, "POST", "/v1/dlq/replay", letter), `"status":"dead_lettered"`)
	again := strings.TrimPrefix(r.Read("dead.jsonl"), letter)
	testkit.Contains(t, again, `"before_secrets":true`)
	if strings.Contains(again, "X-Route-Key") {
		t.Errorf("the new letter has the route's header: %s", again)
	}
}

func TestReplayRerunsARouteThatFailed(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.post(`{"n":"one"}`)
	letter := r.Read("dead.jsonl")
	testkit.Contains(t, r.admin(200, "POST", "/v1/dlq/replay", letter), `"status":"dead_lettered"`)
	testkit.Contains(t, r.admin(200, "POST", "/v1/dlq/replay", strings.Replace(letter, `{"n":"one"}`, `{"n":1}`, 1)), `"status":"delivered"`)
	equal(t, "sent", r.sink.Bodies(), []string{`{"n":2}`})
}

func TestSecretsShowNowhere(t *testing.T) {
	r := start(t)
	r.collector.Script(rig.Reply{Code: 401})
	echo := strings.Join(slices.Collect(maps.Values(r.vars)), " ")
	seen, next := map[string]string{}, r.tail("")
	for n, reply := range []rig.Reply{{Code: 400, Body: echo}, {HangUp: true}, {Code: 307, Header: map[string]string{"Location": "/" + r.vars["PATH_KEY"] + "%"}}} {
		r.sink.Script(reply)
		seen["answers"] += rig.Post(t, r.URL("once")+"/once", fmt.Sprintf(`{"n":%d}`, n), "X-Echo", echo, "Idempotency-Key", "m1").Body
		seen["the tail"] += next() + next()
	}
	seen["a replay"] = r.admin(200, "POST", "/v1/dlq/replay", r.Read("dead.jsonl"))
	r.set("SINK", "ftp://"+marker+"-path")
	seen["a reload"] = r.admin(422, "POST", "/reload", "")
	for _, path := range []string{"/metrics", "/readyz", "/debug/state", "/debug/config"} {
		seen[path] = r.admin(200, "GET", path, "")
	}
	end := r.Stop()
	seen["the log"], seen["dead letters"], seen["traces"] = end.Stderr, end.Read("dead.jsonl"), strings.Join(r.collector.Bodies(), "")
	for _, place := range []string{"the tail", "the log", "dead letters"} {
		testkit.Contains(t, seen[place], "‹secret:DEST_KEY›")
	}
	testkit.Contains(t, end.Stderr, "the collector answered 401")
	seen["the binary"], seen["the source"] = compileAmid(t, r.vars)
	for place, text := range seen {
		if i := strings.Index(text, marker+"-"); i >= 0 {
			t.Errorf("a secret is in %s: %.200q", place, text[max(i-100, 0):])
		}
	}
}

// compileAmid returns what the compiler makes of the spec with vars in its own environment.
func compileAmid(t *testing.T, vars rig.Env) (binary, source string) {
	for name, text := range vars {
		t.Setenv(name, text)
	}
	r, _, err := compiler.Load([]string{"-"}, compiler.Options{Stdin: strings.NewReader(spec)})
	testkit.Must(t, err)
	dir := t.TempDir()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		testkit.Must(t, err)
		return string(data)
	}
	_, err = r.Generate(dir, compiler.GenerateOptions{})
	testkit.Must(t, err)
	_, err = r.Build(t.Context(), filepath.Join(dir, "relay"), compiler.BuildOptions{})
	testkit.Must(t, err)
	return read("relay"), read("main.go") + read("routes.go")
}
