package ai

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func ticket(who, text string) string { return fmt.Sprintf(`{"text":%q,"who":%q}`, text, who) }

func TestFollowUpSeesTheMessageJustAnswered(t *testing.T) {
	r := start(t)
	r.one.Handle(func(q modeltest.Request) modeltest.Reply {
		if q.Asks("follow_up") {
			return modeltest.Reply{P: map[string]float64{"follow_up": 0.8}}
		}
		return choose("b", 0.91)
	})
	for i := range 20 {
		who := fmt.Sprint("c", i)
		r.routes("history", ticket(who, "one"), "b")
		r.contains(r.routes("history", ticket(who, "two"), "b", "Idempotency-Key", who), `"sticky":true`, `"history_turns":1`)
		r.admin(200, "POST", "/v1/feedback", `{"msg_id": "`+who+`", "correct": ["a"]}`)
		r.routes("history", ticket(who, "three"), "a")
	}
	want := []modeltest.Turn{
		{Role: "user", Content: ticket("c19", "one")}, {Role: "model", Content: "routed to b (p=0.91), outcome: delivered"},
		{Role: "user", Content: ticket("c19", "two")}, {Role: "model", Content: "routed to b (p=0.80), outcome: delivered, correct destination: a"},
		{Role: "user", Content: ticket("c19", "three")},
	}
	if got := r.lastRequest().Turns(); !slices.Equal(got, want) {
		t.Errorf("the model saw %q", got)
	}
	r.AwaitMetric(`hikyaku_sticky_total{outcome="follow_up",route="history"}`, 40)
	r.AwaitMetric(`hikyaku_history_reads_total{outcome="empty",route="history"}`, 20)
	r.AwaitMetric(`hikyaku_feedback_total{route="history"}`, 20)
}

func TestWindowAndByteCapBoundTheTurns(t *testing.T) {
	r := start(t)
	for _, step := range []struct{ size, turns int }{{1, 1}, {1, 3}, {1, 5}, {1, 7}, {1, 7}, {280, 3}, {900, 3}} {
		r.routes("history", ticket("c", strings.Repeat("x", step.size)), "a")
		turns, size := r.lastRequest().Turns(), 0
		for _, turn := range turns {
			size += len(turn.Content)
		}
		if len(turns) != step.turns || size > 400 {
			t.Fatalf("a text of %d bytes went as %q", step.size, turns)
		}
	}
}

func TestMessagesWithoutAKeyShareNothing(t *testing.T) {
	r := start(t)
	for _, body := range []string{`{}`, `{"who": null}`, `{"who": ""}`, `text`, `{}`, `{"who": null}`} {
		r.routes("history", body, "a")
		if len(r.lastRequest().Turns()) != 1 {
			t.Errorf("%s has a history", body)
		}
	}
	if records := r.admin(200, "GET", "/v1/history", ""); records != "" {
		t.Errorf("recorded %s", records)
	}
}

func TestRedactedValueGoesNowhere(t *testing.T) {
	r := start(t)
	r.routes("history", `{"who": "c", "pay": {"card": "marker"}}`, "a")
	r.routes("history", `{"who": "c", "pay": {"card": "marker"`, "rest")
	r.one.Script(modeltest.Reply{Status: 500})
	r.routes("history", `{"who": "c", "card": "marker"}`, "rest")
	all := r.admin(200, "GET", "/v1/history", "") + fmt.Sprint(r.one.Requests()) + r.Stop().Stderr
	if strings.Contains(all, "marker") || !strings.Contains(all, "[redacted]") {
		t.Error(all)
	}
}

func TestRecordModes(t *testing.T) {
	r := start(t)
	for route, want := range map[string]string{"summary": "about one", "none": "(message not kept)"} {
		r.routes(route, ticket("c", "one"), "a")
		r.routes(route, ticket("c", "two"), "a")
		if got := r.lastRequest().Turns()[0].Content; got != want {
			t.Errorf("%s keeps %q", route, got)
		}
	}
}

func TestAlwaysLastNeedsNoModel(t *testing.T) {
	r := start(t)
	r.one.Script(choose("b", 0.9), modeltest.Reply{Hang: true})
	r.routes("last", ticket("c", "one"), "b")
	r.routes("last", ticket("c", "two"), "b")
	r.asked(1)
	r.routes("last", ticket("new", "one"), "rest")
}

func TestLoneStickyRouterSticks(t *testing.T) {
	r := start(t)
	r.routes("sticky", ticket("c", "b"), "b")
	r.routes("sticky", ticket("c", "a"), "b")
	r.routes("sticky", ticket("d", "a"), "a")
}

func TestDestinationCorrectsByHeader(t *testing.T) {
	r := start(t)
	r.one.Script(choose("sink", 0.9), modeltest.Reply{P: map[string]float64{"follow_up": 1}})
	r.sink.Script(rig.Reply{Header: map[string]string{"X-Hikyaku-Reroute": "unknown, b"}})
	r.post("history", ticket("c", "one"), "Idempotency-Key", "m1")
	r.routes("history", ticket("c", "two"), "b")
	if sent := r.sink.Requests(); len(sent) != 1 || sent[0].Header.Get("X-Hikyaku-Message-Id") != "m1" {
		t.Errorf("the sink got %v", sent)
	}
	r.contains(r.admin(200, "GET", "/v1/history?labeled=true&since=1d", ""), `"correct":["b"],"source":"destination"`)
}

func TestCorrectionAndForgettingDropTheCachedDecision(t *testing.T) {
	r := start(t)
	r.routes("cache", ticket("a/b c", "same"), "a", "Idempotency-Key", "m1")
	r.contains(r.routes("cache", ticket("other", "same"), "a"), `"cached":true`)
	r.asked(1)
	r.admin(200, "POST", "/v1/feedback", `{"msg_id": "m1", "correct": ["b"]}`)
	r.routes("cache", ticket("a/b c", "same"), "a")
	r.asked(2)
	r.admin(200, "DELETE", "/v1/history/cache/a%2Fb%20c", "")
	r.contains(r.admin(200, "GET", "/v1/history/cache/a%2Fb%20c", ""), `"records":[]`)
	r.routes("cache", ticket("other", "same"), "a")
	r.asked(3)
}

func TestForgetReachesTheCacheOfAFallbackRouter(t *testing.T) {
	r := start(t)
	for i, route := range []string{"behind", "bare"} {
		r.routes(route, ticket("c", "one"), "a")
		r.admin(200, "DELETE", "/v1/history/"+route+"/c", "")
		r.routes(route, ticket("c", "one"), "a")
		r.asked(2 * (i + 1))
	}
}

func TestForgetReachesTheCacheOfARepeatedMessage(t *testing.T) {
	r := start(t)
	r.routes("again", ticket("c", "one"), "a", "Idempotency-Key", "m1")
	r.routes("again", ticket("c", "one"), "a", "Idempotency-Key", "m1")
	r.admin(200, "DELETE", "/v1/history/again/c", "")
	r.routes("again", ticket("c", "one"), "a")
	r.asked(3)
}

func TestModelBehindAStickyRouterKeepsItsState(t *testing.T) {
	r := start(t)
	r.routes("behind", ticket("c", "first words"), "a")
	r.routes("behind", ticket("c", "next words"), "a")
	r.contains(r.admin(200, "GET", "/v1/history/behind/c", ""), "first words", "next words")
}

func TestStickyRoutersSummaryIsRedacted(t *testing.T) {
	r := start(t)
	r.routes("brief", `{"who": "c", "card": "marker"}`, "a")
	r.contains(r.admin(200, "GET", "/v1/history/brief/c", ""), `"state":"paid by [redacted]"`)
}

func TestAdminRefusals(t *testing.T) {
	r := start(t)
	r.admin(400, "POST", "/v1/feedback", `{"msg_id": "m"}`)
	r.admin(400, "POST", "/v1/feedback", `{"msg_id": "m", "correct": ["unknown"]}`)
	r.admin(404, "POST", "/v1/feedback", `{"msg_id": "m", "correct": ["a"]}`)
	r.admin(404, "GET", "/v1/history/single/c", "")
	r.admin(400, "GET", "/v1/history?since=soon", "")
	if a := rig.Get(t, r.Admin()+"/v1/history"); a.Code != 401 || a.Header.Get("WWW-Authenticate") != "Bearer" {
		t.Errorf("without the token: %+v", a)
	}
}
