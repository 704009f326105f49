package e2e

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// featuresSpec has a route for each optional part of delivery, chosen by the request's path.
const featuresSpec = `
version: 1
name: features
defaults: {retry: {attempts: 1}}
sources:
  - {name: in, type: http, listen: "127.0.0.1:0", path: /}
  - {name: quick, type: http, listen: "127.0.0.1:0", path: /quick/, ack: accepted, ordering: {key: "{{.json.k}}"}}
destinations:
  - {name: a, type: http, url: "{{env.A}}", timeout: 1h}
  - {name: b, type: http, url: "{{env.B}}", circuit_breaker: {min_requests: 3}}
  - name: group
    type: group
    strategy: "{{env.STRATEGY}}"
    members: [{name: one, type: http, url: "{{env.A}}", weight: 3}, {type: http, url: "{{env.B}}"}]
  - name: probed
    type: group
    members: [{name: first, type: http, url: "{{env.PROBED}}"}, {type: fault}]
    health_check: {path: /up, interval: 20ms, unhealthy_after: 2}
  - name: hedged
    type: group
    idempotent: true
    timeout: 1h
    members: [{type: http, url: "{{env.A}}"}, {type: http, url: "{{env.B}}"}]
    hedge: {after: 50ms}
  - {name: batched, type: http, url: "{{env.A}}", batch: {max_messages: 3, max_wait: "{{env.WAIT}}"}, fallback: [b]}
  - {name: limited, type: http, url: "{{env.A}}", rate_limit: {per_second: 0.001, burst: 2}, deadline: 1m}
  - {name: later, type: http, url: "{{env.A}}", deliver_after: 1h, deliver_at: "{{.json.at}}"}
  - {name: narrow, type: http, url: "{{env.A}}", concurrency: 2, timeout: 1h}
  - {name: trial, type: http, url: "{{env.B}}", shadow: true, sample: "{{env.SAMPLE}}"}
  - {name: pager, type: stdout, format: body}
routes:
  - name: all
    from: [in, quick]
    router:
      type: rules
      rules:
        - {when: msg.subject.endsWith("/b"), to: [b]}
        - {when: msg.subject.endsWith("/group"), to: [group]}
        - {when: msg.subject.endsWith("/probed"), to: [probed]}
        - {when: msg.subject.endsWith("/hedged"), to: [hedged]}
        - {when: msg.subject.endsWith("/batched"), to: [batched]}
        - {when: msg.subject.endsWith("/limited"), to: [limited]}
        - {when: msg.subject.endsWith("/later"), to: [later]}
        - {when: msg.subject.endsWith("/narrow"), to: [narrow]}
        - {when: msg.subject.endsWith("/shadowed"), to: [a, trial]}
      default: [a]
notify: [{to: [pager], every: 1h}]
dead_letter: {type: file, path: dead.jsonl}
server: {admin: {listen: "127.0.0.1:0"}, shutdown_grace: "{{env.GRACE}}", drain_delay: "{{env.DRAIN}}"}
`

type features struct {
	*rig.Process
	t            *testing.T
	url          string
	a, b, probed *rig.Sink
}

func startFeatures(t *testing.T, env rig.Env) *features {
	t.Helper()
	t.Parallel()
	f := &features{t: t, a: rig.NewSink(t), b: rig.NewSink(t), probed: rig.NewSink(t)}
	f.Process = rig.Build(t, featuresSpec).Start(t, rig.Options{Env: merged(rig.Env{
		"A": f.a.URL, "B": f.b.URL, "PROBED": f.probed.URL, "WAIT": "1h", "SAMPLE": "1", "GRACE": "20s", "DRAIN": "0s",
	}, env)})
	f.url = f.URL("in")
	return f
}

func (f *features) deliver(path string, n int) {
	f.t.Helper()
	for i := range n {
		answered(f.t, rig.Post(f.t, f.url+path, strconv.Itoa(i)), 200, "delivered")
	}
}

func (f *features) accept(path, body string) {
	f.t.Helper()
	answered(f.t, rig.Post(f.t, f.url+"/quick"+path, body), 202, "accepted")
}

func (f *features) deadLetters() []envelope { return envelopes(f.t, f.Read("dead.jsonl")) }

func TestGroupStrategies(t *testing.T) {
	for strategy, want := range map[string][2]int{"failover": {8, 0}, "round_robin": {4, 4}, "weighted": {6, 2}} {
		t.Run(strategy, func(t *testing.T) {
			f := startFeatures(t, rig.Env{"STRATEGY": strategy})
			f.deliver("/group", 8)
			equal(t, "shares", [2]int{len(f.a.Requests()), len(f.b.Requests())}, want)
		})
	}
}

func TestLeastLatencyLeavesAFailingMember(t *testing.T) {
	f := startFeatures(t, rig.Env{"STRATEGY": "least_latency"})
	f.a.Script(rig.Reply{Code: 503})
	f.deliver("/group", 4)
	equal(t, "tries of the failing member", len(f.a.Requests()), 1)
}

func TestGroupMovesOnUnlessTheErrorIsPermanent(t *testing.T) {
	f := startFeatures(t, nil)
	f.a.Script(rig.Reply{Code: 503}, rig.Reply{Code: 400})
	f.deliver("/group", 1)
	answered(t, rig.Post(t, f.url+"/group", "bad"), 202, "dead_lettered")
	equal(t, "second member", f.b.Bodies(), []string{"0"})
	equal(t, "its attempts", f.Metrics()[`hikyaku_delivery_attempts_total{destination="group",endpoint="group[1]",outcome="ok"}`], 1)
}

func TestUnhealthyMemberIsTriedLast(t *testing.T) {
	f := startFeatures(t, nil)
	const healthy = `hikyaku_member_healthy{destination="probed",member="first"}`
	equal(t, "probe", f.probed.Await(1)[0].Target, "/up")
	f.probed.Script(rig.Reply{Code: 500})
	f.AwaitMetric(healthy, 0)
	contains(t, "/readyz", rig.Get(t, f.Admin()+"/readyz").Body, `"name":"first","healthy":false`)
	f.deliver("/probed", 1)
	equal(t, "messages at the unhealthy one", slices.Contains(f.probed.Bodies(), "0"), false)
	f.probed.Script(rig.Reply{})
	f.AwaitMetric(healthy, 1)
	f.deliver("/probed", 1)
	equal(t, "messages at the healthy one", slices.Contains(f.probed.Bodies(), "0"), true)
}

func TestHedgeOvertakesASlowMember(t *testing.T) {
	f := startFeatures(t, nil)
	f.a.Script(rig.Never)
	f.deliver("/hedged", 1)
	equal(t, "idempotency key", f.b.Await(1)[0].Header.Get("Idempotency-Key"), f.a.Await(1)[0].Header.Get("Idempotency-Key"))
	equal(t, "hedges", f.Metrics()[`hikyaku_hedges_total{destination="hedged"}`], 1)
	equal(t, "failures of the loser", f.Metrics()[`hikyaku_delivery_attempts_total{destination="hedged",endpoint="hedged[0]",outcome="transient"}`], 0)
}

func TestBatchWalksTheChainAsOne(t *testing.T) {
	f := startFeatures(t, nil)
	f.a.Script(rig.Reply{Code: 503})
	for _, body := range []string{"{\n \"n\": 1\n}", "two\nlines", "3\n"} {
		f.accept("/batched", body)
	}
	first, second := f.a.Await(1)[0], f.b.Await(1)[0]
	equal(t, "body", second.Body, "{\"n\":1}\n\"two\\nlines\"\n3\n")
	equal(t, "type", second.Header.Get("Content-Type"), "application/x-ndjson")
	equal(t, "key", second.Header.Get("Idempotency-Key"), first.Header.Get("Idempotency-Key"))
}

func TestBatchLeavesOutWhatItWouldChange(t *testing.T) {
	f := startFeatures(t, nil)
	for _, body := range []string{"\xff\n\xfe", "1", "2"} {
		f.accept("/batched", body)
	}
	equal(t, "body", f.a.Await(1)[0].Body, "1\n2\n")
	testkit.Eventually(t, "a dead letter", func() bool { return len(f.deadLetters()) == 1 })
	equal(t, "hops", only(t, f.deadLetters()).Attributes.DLQ.Hops, []hop{{"batched", "permanent", 0}, {"b", "permanent", 0}})
}

func TestFailedBatchIsDeadLetteredMessageByMessage(t *testing.T) {
	f := startFeatures(t, rig.Env{"WAIT": "200ms"})
	f.a.Script(rig.Reply{Code: 400})
	f.b.Script(rig.Reply{Code: 400})
	f.accept("/batched", "one")
	answered(t, rig.Post(t, f.url+"/batched", "two"), 202, "dead_lettered")
	testkit.Eventually(t, "two dead letters", func() bool { return len(f.deadLetters()) == 2 })
}

func TestRateLimitGivesUpBeforeTheDeadline(t *testing.T) {
	f := startFeatures(t, nil)
	f.deliver("/limited", 2)
	answered(t, rig.Post(t, f.url+"/limited", "x"), 202, "dead_lettered")
	equal(t, "hops", only(t, f.deadLetters()).Attributes.DLQ.Hops, []hop{{"limited", "deadline", 0}})
}

func TestDelay(t *testing.T) {
	f := startFeatures(t, nil)
	due := time.Now().Add(300 * time.Millisecond)
	f.accept("/later", `{}`)
	answered(t, rig.Post(t, f.url+"/later", `{"at":"`+due.Format(time.RFC3339Nano)+`"}`), 200, "delivered")
	equal(t, "early", only(t, f.a.Requests()).At.Before(due), false)
	equal(t, "still delayed", f.Metrics()[`hikyaku_delayed_messages{destination="later"}`], 1)
	answered(t, rig.Post(t, f.url+"/later", `{"at":"tomorrow"}`), 202, "dead_lettered")
}

func TestConcurrencyBindsOneDestination(t *testing.T) {
	f := startFeatures(t, nil)
	held, open := gate()
	f.a.Script(held)
	for range 5 {
		f.accept("/narrow", "x")
	}
	f.a.Await(2)
	f.deliver("/b", 3)
	equal(t, "in flight", len(f.a.Requests()), 2)
	open()
	f.a.Await(5)
}

func TestShadowNeverHoldsOrFailsAMessage(t *testing.T) {
	f := startFeatures(t, nil)
	held, open := gate()
	held.Code = 500
	f.b.Script(held)
	f.deliver("/shadowed", 1)
	equal(t, "mark", f.b.Await(1)[0].Header.Get("X-Hikyaku-Shadow"), "true")
	equal(t, "mark on the real one", f.a.Await(1)[0].Header.Get("X-Hikyaku-Shadow"), "")
	open()
	f.AwaitMetric(`hikyaku_shadow_total{destination="trial",outcome="failed"}`, 1)
	equal(t, "dead letters", len(f.deadLetters()), 0)
}

func TestShadowSampleFollowsTheID(t *testing.T) {
	f := startFeatures(t, rig.Env{"SAMPLE": "0.5"})
	var want []string
	for n := range 40 {
		id := fmt.Sprint(n * 7919)
		hash := fnv.New64a()
		hash.Write([]byte(id + "\x00trial"))
		if hash.Sum64() < 1<<63 {
			want = append(want, id)
		}
		rig.Post(t, f.url+"/shadowed", id, "Idempotency-Key", id)
	}
	f.Stop()
	equal(t, "sampled", sorted(f.b.Bodies()), sorted(want))
	equal(t, "some but not all", len(want) > 5 && len(want) < 35, true)
}

func TestOrderingHoldsOneKeyAndNoOther(t *testing.T) {
	f := startFeatures(t, nil)
	held, open := gate()
	f.a.Script(held, rig.Reply{})
	want := []string{`{"k":"x","n":0}`, `{"k":"y"}`, `{"k":"x","n":1}`, `{"k":"x","n":2}`}
	f.accept("/a", want[0])
	f.a.Await(1)
	f.accept("/a", want[2])
	f.accept("/a", want[3])
	f.accept("/a", want[1])
	f.a.Await(2)
	open()
	f.Stop()
	equal(t, "order", f.a.Bodies(), want)
}

func TestAnOrderingKeyThatFailsIsReported(t *testing.T) {
	f := startFeatures(t, nil)
	f.accept("/a", `[{"k":"x"}]`)
	f.a.Await(1)
	f.Stop()
	testkit.Contains(t, f.Log(), "ordering.key failed")
}

func TestAlertsAreMerged(t *testing.T) {
	f := startFeatures(t, nil)
	f.b.Script(rig.Reply{Code: 503})
	for range 4 {
		answered(t, rig.Post(t, f.url+"/b", "x"), 202, "dead_lettered")
	}
	f.AwaitOutput(2)
	type alert struct {
		Event, Destination string
		Count              int
	}
	var got []string
	for _, line := range rig.Lines(f.Stop().Stdout) {
		got = append(got, fmt.Sprint(decode[alert](t, line)))
	}
	equal(t, "alerts", sorted(got), []string{"{circuit_open b 1}", "{dead_letter b 1}", "{dead_letter b 3}"})
}

func TestDrainDelayKeepsTheListenerOpen(t *testing.T) {
	f := startFeatures(t, rig.Env{"DRAIN": "1h", "GRACE": "2h"})
	f.Signal(syscall.SIGTERM)
	testkit.Eventually(t, "/readyz to fail", func() bool { return rig.Get(t, f.Admin()+"/readyz").Code == 503 })
	f.deliver("/a", 2)
	equal(t, "exit status", f.Stop().Status, 0)
}

func TestShutdownWithWorkInEveryState(t *testing.T) {
	f := startFeatures(t, rig.Env{"GRACE": "3s"})
	f.a.Script(rig.Never, rig.Never, rig.Reply{})
	f.b.Script(rig.Never)
	f.accept("/hedged", "hedged")
	f.accept("/a", `{"k":1,"n":1}`)
	f.accept("/a", `{"k":1,"n":2}`)
	f.a.Await(2)
	f.accept("/batched", "batched")
	f.accept("/later", `{}`)
	caller := rig.PostLater(t, f.url+"/later", `{"n":3}`)
	f.AwaitMetric(`hikyaku_delayed_messages{destination="later"}`, 2)
	equal(t, "exit status", f.Stop().Status, 0)
	answered(t, caller(), 503, "failed")
	equal(t, "the open batch went", f.a.Bodies()[2], "batched\n")
	var dead []string
	for _, e := range f.deadLetters() {
		dead = append(dead, e.text())
	}
	equal(t, "dead letters", sorted(dead), sorted([]string{"hedged", `{"k":1,"n":1}`, `{"k":1,"n":2}`, `{}`}))
}
