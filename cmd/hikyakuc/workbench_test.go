package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/templates"
)

// trySpec is shared, so that its workbench is built once.
const trySpec = `version: 1
name: try
secrets: { KEY: "env:TRY_KEY" }
genkit:
  systemone:
    custom: [{ provider: own, base_url: "{{env.TRY_URL}}", models_path: /models }]
sources:
  - { name: in, type: http, listen: "{{env.TRY_LISTEN}}" }
  - { name: tickets, type: file, path: tickets.jsonl }
  - { name: leads, type: stdin, dedupe: { key: "{{.json.id}}" } }
defaults:
  retry: { attempts: 2, backoff: 1ms }
destinations:
  - name: api
    type: http
    url: "{{env.TRY_URL}}/in"
    headers: { X-Key: "{{secrets.KEY}}", X-Id: "{{.json.id}}" }
    deliver_after: 1h
    fallback: [spill]
  - { name: spill, type: file, path: spill.jsonl }
  - { name: extra, type: stdout, required: false, transforms: [filter: msg.json.n > 0] }
  - { name: copy, type: stdout, shadow: true }
routes:
  - { name: big, from: [in], filter: msg.json.id > 1, to: [api, extra, copy] }
  - name: triage
    from: [tickets]
    router: { type: ai, model: own/judge, candidates: [{ name: api, description: a }, { name: spill, description: b }] }
  - name: lookup
    from: [leads]
    transforms: [enrich: { url: "http://127.0.0.1:1/users/{{.json.id}}", into: user }]
    to: [spill]
dead_letter: { type: file, path: dead.jsonl }
server: { admin: { listen: "127.0.0.1:0" } }
`

// newTryProject has a server that takes the messages with the id 1, and lists and answers for the models given.
func newTryProject(t *testing.T, models string) *project {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/models" {
			fmt.Fprintf(w, `{"data": [{"id": %q}]}`, models)
		} else if r.Header.Get("X-Id") != "1" || r.Header.Get("X-Key") != "hunter2" {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	t.Cleanup(server.Close)
	p := newProject(t, trySpec)
	p.env = []string{"TRY_KEY=hunter2", "TRY_URL=" + server.URL, "TRY_LISTEN=127.0.0.1:0"}
	return p
}

func TestExamplesPassTheirTests(t *testing.T) {
	specs, _ := filepath.Glob("../../examples/*/hikyaku.yaml")
	if len(specs) == 0 {
		t.Fatal("no examples")
	}
	for _, spec := range specs {
		p := &project{T: t, dir: filepath.Dir(spec)}
		out, _ := p.run(0, hikyakuc, "test")
		p.contains(out, " 0 failed")
	}
}

func TestStartersPassTheirTests(t *testing.T) {
	for _, name := range templates.Starters() {
		p := &project{T: t, dir: t.TempDir()}
		p.run(0, hikyakuc, "init", "--template", name, "--dir", "new")
		p.contains(p.read("new/hikyaku.yaml"), "$schema=hikyaku.schema.json")
		p.contains(p.read("new/hikyaku.schema.json"), "$defs")
		if _, warnings := p.run(0, hikyakuc, "test", "new"); warnings != "" {
			t.Errorf("%s: %s", name, warnings)
		}
		_, log := p.run(cli.ExitUsage, hikyakuc, "init", "--dir", "new")
		p.contains(log, "--force")
		p.run(0, hikyakuc, "init", "--dir", "new", "--force")
	}
}

func TestTestNeedsNoServerSecretOrWait(t *testing.T) {
	p := newProject(t, trySpec)
	p.write("body.json", "\ufeff{\"id\": 2, \"n\": 0}\r\n")
	p.write("hikyaku.test.yaml", `
decide: { triage: [api] }
enrich: [{ url: "*/users/*", answer: { tier: gold } }]
tests:
  - name: all up
    source: in
    file: body.json
    headers: { x-request-id: 1 }
    expect:
      to: [api, extra]
      shadowed: [copy]
      failed: []
      delivered:
        api: { via: api, body: '{"id": 2, "n": 0}', headers: { X-Request-Id: 1 }, content_type: application/json }
        copy: { contains: { id: 2.0 }, attributes: { shadow: true } }
  - { name: fallback, source: in, body: { id: 2, n: 1 }, down: [api], expect: { delivered: { api: { via: spill } } } }
  - { name: all down, source: in, body: { id: 2, n: 1 }, down: [api, spill, dead_letter], expect: { status: failed, failed: [api] } }
  - { name: filtered, source: in, body: { id: 1 }, expect: { not_to: [api], routes: { big: { filtered: true } } } }
  - { name: decided, source: tickets, body: hi, decide: { triage: [spill] }, expect: { routes: { triage: { router: test, to: [spill] } } } }
  - { name: enriched, source: leads, body: { id: 1 }, expect: { delivered: { spill: { contains: { user: { tier: gold } } } } } }
  - { name: lookup fails, source: leads, body: { id: 1 }, enrich: [{ url: "*", error: gone }], expect: { routes: { lookup: { error: gone } } } }
`)
	out, _ := p.run(0, hikyakuc, "test")
	p.contains(out, "7 passed, 0 failed")
	if p.exists("spill.jsonl") || p.exists("dead.jsonl") {
		t.Error("a test made a destination's file")
	}
	out, _ = p.run(0, hikyakuc, "test", "--run", "^all", "--json")
	p.contains(out, `"tests": 2`, `"report": {`)
	p.run(cli.ExitNo, hikyakuc, "test", "--run", "nothing")
}

func TestTestExplainsFailures(t *testing.T) {
	p := newProject(t, trySpec)
	p.write("a.test.yaml", `tests:
  - name: wrong <body>
    source: in
    body: { id: 9007199254740993, n: 1 }
    expect:
      status: filtered
      to: [api]
      not_to: [copy]
      delivered:
        api: { body: { id: 9007199254740992, name: x } }
  - { name: filter error, source: in, body: { id: 2 } }
  - { name: no answer, source: leads, body: { id: 5 } }
`)
	out, _ := p.run(cli.ExitNo, hikyakuc, "test", "--junit", "out.xml")
	p.contains(out, "a.test.yaml:6:15: status: want filtered, got delivered", "to: want [api], got [api, extra]", "it went to copy",
		"$.id: want 9007199254740992, got 9007199254740993", "$.n: want nothing, got 1", `$.name: want "x", got nothing`,
		"a filter failed", "enrich called http://127.0.0.1:1/users/5", "0 passed, 3 failed")
	p.contains(p.read("out.xml"), `<testsuite name="a.test.yaml" tests="3" failures="3">`, "wrong &lt;body&gt;")

	for text, want := range map[string]string{
		"tests: []": `1:8: "tests" must list`,
		"tests:\n- {name: a, source: in, expct: {}}":      `2:25: unknown key "expct"`,
		"tests:\n- {name: a, source: in, down: api}":      `2:31: "down" must be a list`,
		"tests:\n- {name: a, source: in, down: [api, x]}": `2:37: unknown endpoint "x"`,
		"tests:\n- {name: a, source: in}\n- {name: a}":    `3:10: an earlier test is named "a"`,
	} {
		p.write("a.test.yaml", text)
		_, log := p.run(cli.ExitUsage, hikyakuc, "test")
		p.contains(log, "a.test.yaml:"+want)
	}
}

func TestSendWalksTheChain(t *testing.T) {
	p := newTryProject(t, "")
	out, _ := p.run(0, hikyakuc, "send", "--to", "api", "--data", `{"id": 1}`, "--json")
	p.contains(out, `"served_by": "api"`)
	out, _ = p.run(0, hikyakuc, "send", "--to", "api", "--data", `{"id": 2}`)
	p.contains(out, "status 418", "outcome: delivered")
	p.contains(p.read("spill.jsonl"), `"id"`)
	p.run(cli.ExitNo, hikyakuc, "send", "--to", "extra", "--data", `{"n": 0}`)
	p.run(cli.ExitUsage, hikyakuc, "send", "--to", "nowhere")
}

func TestChaosCountsWhatIsSavedAndLost(t *testing.T) {
	p := newProject(t, trySpec)
	out, _ := p.run(0, hikyakuc, "chaos", "--destination", "api", "--fail", "100%", "--count", "40")
	p.contains(out, "40 delivered by spill", "0 lost", "api: breaker_open")
	out, _ = p.run(cli.ExitNo, hikyakuc, "chaos", "--destination", "extra", "--fail", "1", "--count", "3", "--data", `{"n": 1}`, "--json")
	p.contains(out, `"lost": 3`)
	p.run(cli.ExitUsage, hikyakuc, "chaos", "--error", "fire")
}

func TestDoctorReportsEachPart(t *testing.T) {
	findings := func(p *project) string {
		out, _ := p.run(cli.ExitNo, hikyakuc, "doctor")
		return strings.Join(strings.Fields(out), " ")
	}
	p := newTryProject(t, "judge")
	p.write("tickets.jsonl", "")
	p.contains(findings(p), "ok source in", "ok source tickets", "ok destination api", "ok store memory", "ok server admin", "FAIL model own/judge status 418")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	defer taken.Close()
	p = newTryProject(t, "other")
	p.env = append(p.env, "TRY_LISTEN="+taken.Addr().String())
	p.contains(findings(p), "FAIL source in", "FAIL source tickets", `/models does not list "judge"`)

	taken.Close()
	p.env = append(p.env, "TRY_LISTEN=127.0.0.1:0", "TRY_URL=http://"+taken.Addr().String())
	p.contains(findings(p), "FAIL destination api")

	p.env = nil
	_, log := p.run(cli.ExitNo, hikyakuc, "doctor")
	p.contains(log, "TRY_KEY")
}

func TestDiffListsChangesAndNewNeeds(t *testing.T) {
	p := newTryProject(t, "")
	p.write("new.yaml", strings.NewReplacer(
		"msg.json.id > 1", "msg.json.id > 2", `X-Id: "`, `X-Id: "n`, `"env:TRY_KEY"`, `"env:TRY_KEY", MORE: "env:MORE"`,
		`X-Key: "{{secrets.KEY}}"`, `X-Key: "{{secrets.KEY}}{{secrets.MORE}}"`,
		"127.0.0.1:1/", "127.0.0.1:2/", "127.0.0.1:0", "127.0.0.1:9191",
	).Replace(trySpec))
	p.write("in.jsonl", "{\"id\":1,\"n\":1}\r\n\n{\"id\":2,\"n\":1}\n{\"id\":3,\"n\":1}")
	out, _ := p.run(0, hikyakuc, "diff", "hikyaku.yaml", "hikyaku.yaml", "--messages", "in.jsonl", "--source", "in")
	p.contains(out, "0 of 3 messages changed")
	out, _ = p.run(cli.ExitNo, hikyakuc, "diff", "hikyaku.yaml", "new.yaml", "--messages", "in.jsonl", "--source", "in")
	p.contains(out, "line 3\n  - api body: {\"id\":2,\"n\":1}\n  - copy body", "- route big: to api, copy, extra", "line 4\n  - api headers.X-Id: 3\n  + api headers.X-Id: n3\n",
		"new host: http://127.0.0.1:2", "new port: 127.0.0.1:9191", "new secret: MORE", "2 of 3 messages changed")
}
