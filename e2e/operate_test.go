package e2e

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestCommandLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		arg    string
		status int
		says   []string
	}{
		{"--version", 0, []string{"pipe", "hikyakuc ", "sha256:", "stdin", "stdout"}},
		{"--help", 0, []string{"--env-file", "healthcheck"}},
		{"check", 0, []string{"in order"}},
		{"healthcheck", 1, []string{"no admin API"}},
		{"chek", 2, []string{`unknown command "chek"`}},
		{"--env-file=absent", 2, []string{"absent"}},
	} {
		t.Run(c.arg, func(t *testing.T) {
			o := pipe("unread\n", nil)
			o.Args = []string{c.arg}
			r := rig.Build(t, pipeSpec).Run(t, o)
			equal(t, "exit status", r.Status, c.status)
			contains(t, "the output", r.Stdout+r.Stderr, c.says...)
			equal(t, "delivered", r.Read("new/copy.jsonl"), "")
		})
	}
}

func TestHealthcheckAsksTheRunningRelay(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{Code: 503})
	contains(t, "/healthz", rig.Get(t, g.Admin()+"/healthz").Body, `"status":"ok"`)
	for url, status := range map[string]int{g.Admin(): 0, g.main.URL: 1} {
		env := gatewayEnv(g.main, g.side, rig.Env{"ADMIN": strings.TrimPrefix(url, "http://")})
		r := rig.Build(t, gatewaySpec).Run(t, rig.Options{Args: []string{"healthcheck"}, Env: env})
		equal(t, "exit status", r.Status, status)
	}
}

func TestTakenPortStopsTheStart(t *testing.T) {
	t.Parallel()
	sink := rig.NewSink(t)
	taken := strings.TrimPrefix(sink.URL, "http://")
	r := rig.Build(t, gatewaySpec).Run(t, rig.Options{Env: gatewayEnv(sink, sink, rig.Env{"ADMIN": taken})})
	equal(t, "exit status", r.Status, 3)
	contains(t, "the log", r.Stderr, "admin API", taken)
}

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{Code: 503}, rig.Reply{}, rig.Reply{Code: 400})
	for _, body := range []string{`{"order":1}`, `{"order":2}`, `{"test":1}`, `{}`} {
		g.post("/orders", body)
	}
	g.AwaitMetric("hikyaku_queue_depth", 0)
	got := g.Metrics()
	for series, want := range map[string]float64{
		`messages_received_total{source="orders"}`:                                        4,
		`messages_acked_total{source="orders",status="delivered"}`:                        1,
		`messages_acked_total{source="orders",status="filtered"}`:                         1,
		`messages_acked_total{source="orders",status="dead_lettered"}`:                    2,
		`schema_invalid_total{route="orders"}`:                                            1,
		`route_decisions_total{route="orders",router="static"}`:                           2,
		`delivery_attempts_total{destination="main",endpoint="main",outcome="ok"}`:        1,
		`delivery_attempts_total{destination="main",endpoint="main",outcome="transient"}`: 1,
		`delivery_attempts_total{destination="main",endpoint="main",outcome="permanent"}`: 1,
		`delivery_duration_seconds_count{destination="main",endpoint="main"}`:             3,
		`dlq_total{destination="main",outcome="stored"}`:                                  1,
	} {
		equal(t, series, got["hikyaku_"+series], want)
	}
}
