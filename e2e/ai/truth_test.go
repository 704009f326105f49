package ai

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/stores"
)

const withID = "Idempotency-Key"

func (r *relay) record(id string) stores.CallRecord {
	r.t.Helper()
	var answer struct{ Decisions []stores.CallRecord }
	testkit.Must(r.t, json.Unmarshal([]byte(r.admin(200, "GET", "/v1/decisions/"+url.PathEscape(id), "")), &answer))
	return answer.Decisions[0]
}

func (r *relay) correct(id, to string) {
	r.t.Helper()
	r.admin(200, "POST", "/v1/feedback", `{"msg_id": "`+id+`", "correct": "`+to+`"}`)
}

func TestLimitsStopOnlyRequests(t *testing.T) {
	r := start(t)
	r.one.Script(choose("b", 0.9), choose("a", 0.9))
	r.routes("spent", ticket("c", "one"), "b")
	r.routes("spent", ticket("c", strings.Repeat("long ", 200)), "b")
	r.routes("spent", ticket("c", "two"), "b")
	r.contains(r.routes("spent", ticket("d", "one"), "b", withID, "d1"), `"cached":true`)
	r.asked(1)
	if rec := r.record("d1"); !rec.Sure || rec.Router != "ai" {
		t.Errorf("a cached decision is recorded as %+v", rec)
	}
}

func TestCorrectionOfALongTicketHolds(t *testing.T) {
	r := start(t)
	r.one.Handle(func(q modeltest.Request) modeltest.Reply {
		if q.Asks("follow_up") {
			return modeltest.Reply{P: map[string]float64{"follow_up": 0.9}}
		}
		return choose("a", 0.9)
	})
	r.routes("history", `{"metadata":"`+strings.Repeat("m", 900)+`","text":"my invoice","who":"c"}`, "a", withID, "m1")
	r.contains(r.lastRequest().Turns()[0].Content, `"text":"my invoice"`)
	r.correct("m1", "b")
	r.routes("history", ticket("c", "any news?"), "b")
	turns := r.lastRequest().Turns()
	r.contains(turns[0].Content+turns[1].Content+turns[2].Content, "my invoice", "correct destination: b", ticket("c", "any news?"))
	r.routes("history", ticket("c", strings.Repeat("long ", 200)), "b")
}

func TestCatchAllSticksOnlyIfCorrected(t *testing.T) {
	r := start(t)
	r.one.Script(modeltest.Reply{Status: 503})
	for _, id := range []string{"c1", "d1", "d2"} {
		r.routes("last", ticket(id[:1], "one"), "rest", withID, id)
	}
	rec := r.record("c1")
	if rec.Router != "static" || rec.Sure || rec.Outcome != "delivered" || len(rec.Passed) != 1 {
		t.Fatalf("%+v", rec)
	}
	r.contains(rec.Passed[0].Why, "503")
	r.correct("d1", "b")
	r.routes("last", ticket("d", "three"), "b")
}

func TestModelDecidesAgainAfterAnOutage(t *testing.T) {
	r := start(t)
	r.one.Script(modeltest.Reply{Status: 503}, modeltest.Reply{Status: 503}, choose("b", 0.9))
	r.routes("last", ticket("c", "one"), "rest")
	r.routes("last", ticket("c", "two"), "b", withID, "m2")
	r.routes("last", ticket("c", "three"), "b", withID, "m3")
	if rec := r.record("m3"); rec.Sure || !rec.Sticky {
		t.Errorf("a follow-up is recorded as %+v", rec)
	}
	r.correct("m2", "a") // which m3 only followed
	r.routes("last", ticket("c", "four"), "a")
	r.admin(404, "GET", "/v1/decisions/unknown", "")
}

func TestUndeliveredChoiceDoesNotStick(t *testing.T) {
	r := start(t)
	r.sink.Script(rig.Reply{Code: 400})
	for to, outcome := range map[string]string{"optional": "failed", "picky": "filtered"} {
		r.one.Script(choose(to, 0.9), choose("a", 0.9))
		r.post("loose", ticket(to, "one"), withID, to)
		if rec := r.record(to); rec.Outcome != outcome || len(rec.DeliveredTo) > 0 {
			t.Errorf("%+v", rec)
		}
		r.routes("loose", ticket(to, "two"), "a")
	}
}

func TestRefusalCorrects(t *testing.T) {
	r := start(t)
	r.sink.Script(rig.Reply{Code: 422, Header: map[string]string{"X-Hikyaku-Reroute": "b"}})
	for _, to := range []string{"optional", "sink"} {
		r.one.Script(choose(to, 0.9))
		r.post("loose", ticket(to, "one"), withID, to)
		r.routes("loose", ticket(to, "two"), "b")
	}
	r.routes("ruled", ticket("c", "x"), "rest") // the fallback of the one that refused
	r.routes("ruled", ticket("c", "y"), "b")
}

func TestStickyRouterFollowsARuleAndNotItsDefaultOrFallback(t *testing.T) {
	r := start(t)
	r.sink.Script(rig.Reply{Code: 400}, rig.Reply{})
	r.routes("ruled", ticket("c", "y"), "a")
	r.routes("ruled", ticket("c", "x"), "rest")
	r.post("ruled", ticket("c", "y"), withID, "a/../b")
	if rec := r.record("a/../b"); rec.Router != "sticky" || !slices.Equal(rec.DeliveredTo, []string{"backed"}) {
		t.Errorf("%+v", rec)
	}
}

func TestUnsureModelLeavesItsProbabilities(t *testing.T) {
	r := start(t)
	r.one.Script(choose("sink", 0.4))
	r.routes("loose", ticket("c", "one"), "rest", withID, "m1")
	pass := r.record("m1").Passed[0]
	if pass.Router != "ai" || pass.Answers[0].Candidate != "sink" || !strings.Contains(pass.Why, "below min_confidence") {
		t.Errorf("%+v", pass)
	}
}

func TestShadowSeesHistory(t *testing.T) {
	r := start(t)
	r.routes("watch", ticket("c", "one"), "rest", withID, "m1")
	r.correct("m1", "b")
	r.routes("watch", ticket("c", "two"), "rest")
	r.contains(r.lastRequest().Turns()[1].Content, "routed to rest, outcome: delivered, correct destination: b")
}

func TestScrubbedTextGoesNowhere(t *testing.T) {
	r := start(t)
	body := ticket("marker@example.com", "charge 4111 1111 1111 1111 and tell marker@example.org")
	r.routes("scrub", body, "a", "X-From", "marker@example.net")
	r.contains(r.lastRequest().Turns()[0].Content, "X-From: [email]", "charge [card] and tell [email] from [email]")
	r.one.Script(modeltest.Reply{Status: 500})
	r.routes("scrub", body, "rest", "X-From", "marker@example.net")
	records := r.admin(200, "GET", "/v1/history/scrub/marker@example.com", "")
	r.contains(records, "routed to a", "routed to rest")
	all := r.admin(200, "GET", "/v1/history", "") + fmt.Sprint(r.one.Requests())
	r.admin(200, "DELETE", "/v1/history/scrub/marker@example.com", "")
	if left := r.admin(200, "GET", "/v1/history", ""); left != "" {
		t.Errorf("forget left %s", left)
	}
	if all += r.Stop().Stderr; strings.Contains(all, "marker") || strings.Contains(all, "4111 1111") {
		t.Error(all)
	}
}
