// Package ai tests ai routers, history and dedupe on built relays, with the memory store.
package ai

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Each route has a source of its name. The destinations a, b and rest print their name and the attributes.
var spec = `
version: 1
name: ai
secrets: { TOKEN: "env:TOKEN" }
genkit: { systemone: { custom: [{ provider: one, base_url: "{{env.ONE}}" }, { provider: two, base_url: "{{env.TWO}}" }] } }
models: { decision: one/m, retry: { attempts: 2, backoff: 1ms } }
server:
  admin: { listen: "127.0.0.1:0", token: "{{secrets.TOKEN}}" }
  readiness: { models: "{{env.PROBE}}" }
observability: { logs: { level: debug } }
sources:
` + sources("single", "multi", "chain", "shadow", "budget", "cache", "history", "last", "summary", "none", "sticky", "json", "behind", "bare", "brief", "again", "spent", "loose", "watch", "ruled", "scrub") + `
  - { name: dedupe, type: http, listen: "127.0.0.1:0", path: /dedupe, dedupe: { key: "{{.json.id}}" } }
destinations:
  - { name: a, type: stdout, format: body, body: "a {{json .attributes}}" }
  - { name: b, type: stdout, format: body, body: "b {{json .attributes}}" }
  - { name: rest, type: stdout, format: body, body: "rest {{json .attributes}}" }
  - { name: sink, type: http, url: "{{env.SINK}}", retry: { attempts: 1 } }
  - { name: optional, type: http, url: "{{env.SINK}}", required: false, retry: { attempts: 1 } }
  - { name: backed, type: http, url: "{{env.SINK}}", retry: { attempts: 1 }, fallback: [rest] }
  - { name: picky, type: stdout, transforms: [{ filter: "false" }] }
dead_letter: { type: fault, fault: { fail: 100% }, retry: { attempts: 1 } }
routes:
  - name: single
    from: [single]
    router:
      <<: &ai
        type: ai
        instructions: Pick one.
        candidates: [{ name: a, description: Apples }, { name: b, description: Beans }]
        fallback: [{ type: static, to: [rest] }]
      when: msg.bodyText != "skip"
      min_confidence: 0.6
      min_margin: 0.3
      on_low_confidence: [a, b]
  - { name: multi, from: [multi], router: { <<: *ai, multi: true } }
  - { name: chain, from: [chain], router: { <<: *ai, fallback_models: [two/m], timeout: 600ms } }
  - { name: shadow, from: [shadow], router: { <<: *ai, shadow: true } }
  - { name: budget, from: [budget], router: { <<: *ai, budget: { max_tokens_per_hour: 1 } } }
  - { name: cache, from: [cache], router: { <<: *ai, cache: { key: "{{.json.text}}" }, history: &history { key: "{{.json.who}}", ttl: 1h } } }
  - name: history
    from: [history]
    router:
      <<: *ai
      candidates: [{ name: a, description: Apples }, { name: b, description: Beans }, { name: sink, description: Sinks }]
      input: { redact: [$..card], max_bytes: 400 }
      history: { <<: *history, window: { max_entries: 3 }, sticky: { enabled: true } }
  - { name: last, from: [last], router: { <<: *ai, timeout: 300ms, history: { <<: *history, sticky: { enabled: true, mode: always_last } } } }
  - { name: summary, from: [summary], router: { <<: *ai, history: { <<: *history, record: { state: summary, summary: "about {{.json.text}}" } } } }
  - { name: none, from: [none], router: { <<: *ai, history: { <<: *history, record: { state: none } } } }
  - name: sticky
    from: [sticky]
    router: { type: sticky, history: *history, fallback: [{ type: rules, rules: [{ when: 'msg.json.text == "b"', to: [b] }], default: [a] }] }
  - { name: json, from: [json], router: { <<: *ai, state_json: true, state: '{"n": {{.json.n}}}', input: { headers: [X-Shop] } } }
  - name: behind
    from: [behind]
    router:
      type: sticky
      history: *history
      fallback: [{ <<: &second { type: ai, candidates: [{ name: a, description: Apples }, { name: b, description: Beans }] }, cache: {}, history: *history }]
  - { name: bare, from: [bare], router: { type: sticky, history: *history, fallback: [{ <<: *second, cache: {} }] } }
  - name: brief
    from: [brief]
    router:
      type: sticky
      history: { <<: *history, record: { state: summary, summary: "paid by {{.json.card}}" } }
      fallback: [{ <<: *second, input: { redact: [$.card] } }]
  - { name: again, from: [again], router: { <<: *ai, cache: {}, history: *history } }
  - name: spent
    from: [spent]
    router:
      <<: *ai
      input: { max_bytes: 300 }
      budget: { max_tokens_per_hour: 1 }
      cache: { key: "{{.json.text}}" }
      history: &always { <<: *history, sticky: { enabled: true, mode: always_last } }
  - name: loose
    from: [loose]
    router:
      <<: *ai
      candidates: [{ name: a, description: A }, { name: optional, description: O }, { name: picky, description: P }, { name: sink, description: S }]
      min_confidence: 0.6
      history: *always
  - name: scrub
    from: [scrub]
    router:
      <<: *ai
      state: '{{.json.text}} from {{index .headers "X-From"}}'
      input: { scrub: [email, card], headers: [X-From] }
      cache: {}
      history: *history
  - { name: watch, from: [watch], router: { <<: *ai, shadow: true, history: *history } }
  - name: ruled
    from: [ruled]
    router: { type: sticky, history: *history, fallback: [{ type: rules, rules: [{ when: 'msg.json.text == "x"', to: [backed] }], default: [a] }] }
  - { name: dedupe, from: [dedupe], to: [sink] }
`

func sources(names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("  - { name: %s, type: http, listen: \"127.0.0.1:0\", path: /%[1]s }\n", name)
	}
	return text
}

const token = "admin-token"

type relay struct {
	*rig.Process
	t        *testing.T
	one, two *modeltest.Server
	sink     *rig.Sink
}

func start(t *testing.T, env ...string) *relay {
	t.Parallel()
	r := &relay{t: t, one: modeltest.NewServer(t), two: modeltest.NewServer(t), sink: rig.NewSink(t)}
	vars := rig.Env{"ONE": r.one.URL, "TWO": r.two.URL, "SINK": r.sink.URL, "TOKEN": token, "PROBE": "false"}
	for i := 0; i < len(env); i += 2 {
		vars[env[i]] = env[i+1]
	}
	r.Process = rig.BuildNative(t, spec).Start(t, rig.Options{Env: vars})
	return r
}

func (r *relay) post(route, body string, headers ...string) rig.Answer {
	r.t.Helper()
	return rig.Post(r.t, r.URL(route)+"/"+route, body, headers...)
}

// routes checks where a message goes, and returns the attributes that it arrives with.
func (r *relay) routes(route, body, want string, headers ...string) (attributes string) {
	r.t.Helper()
	before := len(rig.Lines(r.Stdout()))
	if a := r.post(route, body, headers...); a.Code != http.StatusOK {
		r.t.Fatalf("%s: %+v", body, a)
	}
	var got []string
	for _, line := range r.AwaitOutput(before + len(strings.Fields(want)))[before:] {
		var name string
		name, attributes, _ = strings.Cut(line, " ")
		got = append(got, name)
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		r.t.Fatalf("%s went to %v, want %s: %s", body, got, want, attributes)
	}
	return attributes
}

// admin calls the API with the token, and checks the status.
func (r *relay) admin(code int, method, path, body string) string {
	r.t.Helper()
	a, err := rig.Do(method, r.Admin()+path, strings.NewReader(body), "Authorization", "Bearer "+token)
	if err != nil || a.Code != code {
		r.t.Fatalf("%s %s: %+v, %v; want %d", method, path, a, err, code)
	}
	return a.Body
}

func (r *relay) lastRequest() modeltest.Request {
	all := r.one.Requests()
	return all[len(all)-1]
}

func (r *relay) contains(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("no %s in %s", part, text)
		}
	}
}

func (r *relay) asked(want int) {
	r.t.Helper()
	if got := len(r.one.Requests()); got != want {
		r.t.Errorf("the model was asked %d times, want %d", got, want)
	}
}

func choose(name string, p float64) modeltest.Reply {
	return modeltest.Reply{Choice: name, P: map[string]float64{name: p}}
}
