package observe

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// busySpec uses all that has a metric.
const busySpec = `
version: 1
name: busy
server: { admin: { listen: "127.0.0.1:0" } }
observability: { otel: { endpoint: "{{env.COLLECTOR}}" } }
genkit: { ollama: { url: "{{env.MODEL}}" } }
models: { default: ollama/first, retry: { attempts: 1 }, fallback: { default: [ollama/second] } }
defaults: { retry: { attempts: 1 }, on_outage: dead_letter }
sources:
  - { name: orders, type: http, listen: "127.0.0.1:0", path: /orders, dedupe: { key: "{{.id}}" } }
  - { name: tickets, type: http, listen: "127.0.0.1:0", path: /tickets }
destinations:
  - name: pair
    type: group
    idempotent: true
    members: [{ name: east, type: http, url: "{{env.UP}}" }, { name: west, type: http, url: "{{env.UP}}" }]
    health_check: { path: /health }
    hedge: { after: 1s }
  - { name: broken, type: http, url: "{{env.DOWN}}", circuit_breaker: { min_requests: 1 }, fallback: [spare] }
  - { name: spare, type: http, url: "{{env.DOWN}}" }
  - { name: batched, type: http, url: "{{env.UP}}", deliver_after: 1ms, batch: { max_messages: 1 }, rate_limit: { per_second: 100 } }
  - { name: trial, type: stdout, shadow: true }
  - { name: desk, type: http, url: "{{env.UP}}" }
  - { name: pager, type: stdout }
notify: [{ on: [dead_letter], to: [pager] }]
routes:
  - name: orders
    from: [orders]
    filter: msg.json.absent > 1
    on_filter_error: keep
    transforms: [{ validate: { schema: { type: object } } }]
    router: { type: static, to: [pair], when: "false", fallback: [{ type: static, to: [pair, broken, batched, trial] }] }
  - name: tickets
    from: [tickets]
    router:
      type: ai
      engine: generative
      candidates: [{ name: desk, description: People }, { name: pager, description: Alarms }]
      history: { key: all, ttl: 1h, sticky: { enabled: true, mode: always_last } }
`

// families has the labels of each metric, in alphabetical order.
var families = map[string]string{
	"messages_received_total": "source", "unrouted_total": "source", "deduped_total": "source", "backpressure_total": "source",
	"messages_acked_total": "source status", "filter_errors_total": "name scope", "schema_invalid_total": "route",
	"route_decisions_total": "route router", "router_skipped_total": "route router", "router_fallback_total": "route to",
	"delivery_attempts_total": "destination endpoint outcome", "delivery_dropped_total": "destination", "hedges_total": "destination",
	"fallback_total": "from reason to", "dlq_total": "destination outcome", "shadow_total": "destination outcome",
	"notifications_total": "event outcome", "reloads_total": "outcome", "feedback_total": "route",
	"ai_decisions_total": "outcome route", "ai_model_fallback_total": "from reason route to", "ai_tokens_total": "model route",
	"history_reads_total": "outcome route", "history_errors_total": "op", "sticky_total": "outcome route",
	"queue_depth": "", "delayed_messages": "destination", "breaker_state": "endpoint", "retry_budget_remaining": "destination",
	"member_healthy": "destination member", "delivery_duration_seconds_count": "destination endpoint",
	"rate_limit_wait_seconds_count": "destination", "batch_size_count": "destination",
	"ai_latency_seconds_count": "model route", "history_turns_count": "route",
}

const prompt = "a private matter"

// startBusy returns a relay that has done a bit of everything.
func startBusy(t *testing.T) *relay {
	r := &relay{t: t, sink: rig.NewSink(t, rig.Reply{Header: map[string]string{"X-Hikyaku-Reroute": "nowhere"}}), collector: rig.NewSink(t)}
	model := modeltest.NewChatServer(t, modeltest.Reply{Status: 503}, modeltest.Reply{Text: `{"destinations":["desk"],"confidence":0.9,"reason":"so"}`})
	env := rig.Env{"UP": r.sink.URL, "DOWN": rig.NewSink(t, rig.Reply{Code: 503}).URL, "MODEL": model.URL, "COLLECTOR": r.collector.URL}
	r.Process = rig.Build(t, busySpec).Start(t, rig.Options{Env: env})
	rig.Post(t, r.URL("orders")+"/orders", `{}`)
	rig.Post(t, r.URL("orders")+"/orders", `[]`)
	equal(t, "status", rig.Post(t, r.URL("tickets")+"/tickets", prompt, "Idempotency-Key", "t1").Code, 200)
	r.admin(200, "POST", "/reload", "")
	r.AwaitOutput(2)
	return r
}

func TestEveryMetricHasItsLabels(t *testing.T) {
	t.Parallel()
	r := startBusy(t)
	testkit.Eventually(t, "an alert", func() bool { return r.Metrics()[`hikyaku_notifications_total{event="dead_letter",outcome="sent"}`] > 0 })
	got, label := map[string]string{}, regexp.MustCompile(`(\w+)="`)
	for series := range r.Metrics() {
		var labels []string
		for _, found := range label.FindAllStringSubmatch(series, -1) {
			labels = append(labels, found[1])
		}
		name, _, _ := strings.Cut(series, "{")
		got[name] = strings.Join(labels, " ")
	}
	manual, err := os.ReadFile("../../docs/reference/operations.md")
	testkit.Must(t, err)
	for name, want := range families {
		if labels, ok := got["hikyaku_"+name]; !ok || labels != want {
			t.Errorf("%s: served %v, with labels %q; want %q", name, ok, labels, want)
		}
		if name = strings.TrimSuffix(name, "_count"); !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	check := exec.Command(testkit.Need(t, "promtool", "prometheus"), "check", "metrics")
	check.Stdin = strings.NewReader(startBusy(t).admin(200, "GET", "/metrics", ""))
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestOnlyTheRelaysOwnSpansAreExported(t *testing.T) {
	t.Parallel()
	r := startBusy(t)
	r.Stop()
	spans := exported(t, r.collector, "hikyaku")
	for _, s := range spans {
		if !strings.HasPrefix(s.Name, "hikyaku.") || strings.Contains(s.String(), prompt) {
			t.Errorf("exported %v", s)
		}
	}
	testkit.Contains(t, outline(spans, "", ""), "hikyaku.source=tickets\n  hikyaku.deliver ", "hikyaku.deliver_batch hikyaku.destination=batched hikyaku.batch_size=1")
}

func TestHistorySaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	r := startBusy(t)
	r.AwaitLog(`"name":"nowhere"`)
	testkit.Contains(t, r.admin(200, "POST", "/v1/feedback", `{"msg_id":"t1","correct":"pager"}`), `"correct":["pager"]`)
	testkit.Contains(t, r.admin(400, "POST", "/v1/feedback", `{"msg_id":"t1","correct":1}`), "the name of a destination")
	testkit.Contains(t, r.admin(400, "POST", "/v1/feedback", `{"msg_id":1}`), `msg_id\" must be text`)
	testkit.Contains(t, r.admin(404, "POST", "/v1/feedback", `{"msg_id":"t9","correct":"desk"}`), "t9")
	testkit.Contains(t, r.admin(404, "GET", "/v1/history/orders/k", ""), "orders")
}
