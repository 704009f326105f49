package ai

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestThresholds(t *testing.T) {
	r := start(t)
	r.one.Script(choose("b", 0.65), choose("b", 0.64), choose("b", 0.55))
	r.contains(r.routes("single", "exactly the margin", "b"), `"ai.decision":{`, `"confidence":0.65`, `"engine":"decision"`)
	r.contains(r.routes("single", "under the margin", "a b"), `"low_confidence":true`)
	r.routes("single", "under the confidence", "a b")
	if attributes := r.routes("single", "skip", "rest"); strings.Contains(attributes, "ai.") {
		t.Errorf("a skipped router left %s", attributes)
	}
	r.asked(3)
	r.AwaitMetric(`hikyaku_ai_decisions_total{outcome="low_confidence",route="single"}`, 2)
	r.AwaitMetric(`hikyaku_ai_tokens_total{model="one/m",route="single"}`, 3*modeltest.Tokens)
}

func TestMultipleChoice(t *testing.T) {
	r := start(t)
	r.one.Script(modeltest.Reply{P: map[string]float64{"a": 0.5, "b": 0.9}}, modeltest.Reply{})
	r.contains(r.routes("multi", "both", "a b"), `"confidence":0.5`)
	r.routes("multi", "neither", "rest")
}

func TestModelChain(t *testing.T) {
	r := start(t)
	r.one.Script(modeltest.Reply{Status: 503}, choose("a", 0.9), modeltest.Reply{Status: 401}, modeltest.Reply{Hang: true})
	r.two.Script(choose("b", 0.9), choose("b", 0.9), modeltest.Reply{Hang: true})
	r.routes("chain", "retried", "a")
	r.contains(r.routes("chain", "refused", "b"), `"model_hops":["one/m: `)
	r.asked(3)
	r.routes("chain", "the first hangs", "b")
	r.routes("chain", "both hang", "rest")
	r.AwaitMetric(`hikyaku_ai_model_fallback_total{from="one/m",reason="auth",route="chain",to="two/m"}`, 1)
	r.AwaitMetric(`hikyaku_ai_model_fallback_total{from="one/m",reason="timeout",route="chain",to="two/m"}`, 2)
	r.AwaitMetric(`hikyaku_router_fallback_total{route="chain",to="static"}`, 1)
}

func TestShadowDecidesNothing(t *testing.T) {
	r := start(t)
	r.contains(r.routes("shadow", "x", "rest"), `"ai.shadow":{`, `"destinations":["a"]`)
}

func TestSpentBudgetPassesOn(t *testing.T) {
	r := start(t)
	r.routes("budget", "first", "a")
	for range 3 { // at most one of them can begin a new hour
		r.post("budget", "more")
	}
	if over := r.Metrics()[`hikyaku_ai_decisions_total{outcome="over_budget",route="budget"}`]; over < 2 || len(r.one.Requests()) > 2 {
		t.Errorf("%v were over budget, and %d were asked", over, len(r.one.Requests()))
	}
}

func TestJSONStateKeepsDigitsAndShowsHeaders(t *testing.T) {
	r := start(t)
	r.routes("json", `{"n": 9007199254740993}`, "a", "X-Shop", "eu", "X-Other", "hidden")
	r.contains(r.lastRequest().Body, `"state":{"headers":{"X-Shop":"eu"},"n":9007199254740993}`)
}

func TestReadinessFollowsModels(t *testing.T) {
	down := modeltest.NewServer(t, modeltest.Reply{Status: 503})
	for name, env := range map[string][]string{`"ready":true`: nil, "503": {"ONE", down.URL}} {
		t.Run(name, func(t *testing.T) {
			r := start(t, append(env, "PROBE", "true")...)
			testkit.Eventually(t, name, func() bool { return strings.Contains(rig.Get(t, r.Admin()+"/readyz").Body, name) })
		})
	}
}

func TestDedupeKeepsOnlyTheKeysOfSafeMessages(t *testing.T) {
	r := start(t)
	gate := make(chan struct{})
	r.sink.Script(rig.Reply{Code: 500}, rig.Reply{After: gate}, rig.Reply{})
	const body = `{"id": 9007199254740993}`
	r.contains(r.post("dedupe", body).Body, `"failed"`)
	retry := rig.PostLater(t, r.URL("dedupe")+"/dedupe", body)
	r.sink.Await(2)
	duplicate := rig.PostLater(t, r.URL("dedupe")+"/dedupe", body)
	close(gate)
	r.contains(retry().Body, `"delivered"`)
	r.contains(duplicate().Body, `"duplicate"`)
	for _, other := range []string{`{"id": 9007199254740992}`, `{}`, `{}`} {
		r.contains(r.post("dedupe", other).Body, `"delivered"`)
	}
}
