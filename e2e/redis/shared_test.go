package redis

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

type starters = map[string]func(testing.TB) *redistest.Redis

func TestTwoRelaysActAsOne(t *testing.T) {
	t.Parallel()
	for name, start := range (starters{"standalone": redistest.Standalone, "failover": redistest.Sentinel, "cluster": redistest.Cluster}) {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, start)
			a, b := w.start(), w.start()
			w.equal("the first ticket", a.send("triage", ticket("c1", "late parcel")), "shipping")
			w.equal("a decision to cache", a.send("cached", ticket("c2", "lost parcel")), "shipping")
			w.equal("a new event", a.send("once", `{"event":1}`), "desk")
			first := b.awaitHistory("triage", "c1", 1)[0]

			if name == "failover" {
				b.awaitHistory("cached", "c2", 1)
				w.redis.Failover((*redistest.Node).Kill)
				for _, r := range []relay{a, b} {
					r.awaitHistory("triage", "c1", 1)
					r.awaitStore("ok")
				}
			}

			w.model.Script(modeltest.Reply{Choice: "billing"})
			w.equal("a follow-up", b.send("triage", ticket("c1", "any news?")), "shipping")
			w.equal("a like ticket", b.send("cached", ticket("c3", "lost parcel")), "shipping")
			w.equal("the event again", b.send("once", `{"event":1}`), "")
			w.equal("model requests", len(w.model.Requests()), 2)

			second := a.awaitHistory("triage", "c1", 2)[1]
			for r, id := range map[relay]string{b: first.MsgID, a: second.MsgID} {
				w.equal("feedback", r.admin(http.MethodPost, "/v1/feedback", fmt.Sprintf(`{"msg_id":%q,"correct":["billing"]}`, id)).Code, 200)
			}
			w.equal("a follow-up after the correction", b.send("triage", ticket("c1", "and now?")), "billing")
			a.awaitHistory("triage", "c1", 3)
			w.equal("corrections exported", len(rig.Lines(a.admin(http.MethodGet, "/v1/history?labeled=true", "").Body)), 2)

			w.spends("model calls", 60, 3, func() int {
				before := len(w.model.Requests())
				for _, r := range []relay{a, b, a, b, a, b, a, b} {
					r.send("metered", "{}")
				}
				return len(w.model.Requests()) - before
			})
			w.spends("retries", 10, 3, func() int {
				for _, r := range []relay{a, b} {
					w.equal("a message past its retries", r.send("flaky", "{}"), "desk")
				}
				return len(w.flaky.Requests()) - 2
			})

			all := fmt.Sprint(w.keys(), w.model.Requests(), a.Log(), b.Log())
			if !strings.Contains(w.keys()["triage:hist:{c1}"], "[redacted]") || strings.Contains(all, "4111-") || strings.Contains(all, redistest.Password) {
				t.Errorf("a redacted value or the password leaked:\n%s", all)
			}
		})
	}
}

// spends checks that spend uses limit, and at most that again for each new window of the clock.
func (w *world) spends(what string, seconds int64, limit int, spend func() int) {
	w.Helper()
	began := time.Now().Unix() / seconds
	got := spend()
	if windows := int(time.Now().Unix()/seconds-began) + 1; got < limit || got > limit*windows {
		w.Errorf("%d %s in %d windows of %d", got, what, windows, limit)
	}
}

func TestForgetLeavesOnlyTheTombstone(t *testing.T) {
	t.Parallel()
	for name, start := range (starters{"standalone": redistest.Standalone, "cluster": redistest.Cluster}) {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, start)
			a, b := w.start(), w.start()
			for i := range 4 { // more than the key keeps
				a.send("cached", ticket("c1", fmt.Sprint("ticket ", i)))
			}
			release := make(chan struct{})
			w.sink.Script(rig.Reply{After: release})
			var inFlight []func() rig.Answer
			for i, r := range []relay{a, b, a, b} {
				inFlight = append(inFlight, rig.PostLater(t, r.url("cached"), ticket("c1", fmt.Sprint("in flight ", i))))
			}
			w.sink.Await(8)
			if !strings.Contains(fmt.Sprint(w.keys()), "kv:aicache:cached:") {
				t.Fatalf("no decision is cached: %v", w.keys())
			}

			w.equal("forget", b.admin(http.MethodDelete, "/v1/history/cached/c1", "").Code, 200)
			close(release)
			for _, answer := range inFlight {
				w.equal("a message in flight", answer().Code, 200)
			}
			a.Stop() // which finishes its writes
			b.Stop()
			left := w.keys()
			w.equal("the keys left", slices.Sorted(maps.Keys(left)), []string{"cached:gone:{c1}"})
			if _, err := time.Parse(time.RFC3339, left["cached:gone:{c1}"]); err != nil {
				t.Error(err)
			}

			w.start().send("cached", ticket("c1", "back again"))
			w.start().awaitHistory("cached", "c1", 1)
		})
	}
}

func TestMessagesWithNoKeyLeaveNothing(t *testing.T) {
	w := newWorld(t, redistest.Standalone)
	r := w.start()
	for _, body := range []string{`{}`, `{"customer":null,"event":null}`, `{"customer":"","event":""}`, `text`} {
		for range 2 {
			w.equal("a ticket", r.send("triage", body), "shipping")
			w.equal("an event", r.send("once", body), "desk")
		}
	}
	r.Stop()
	w.equal("the keys", w.keys(), map[string]string{})
}

func TestCorrectionBeatsTheCacheOfAnotherReplica(t *testing.T) {
	w := newWorld(t, redistest.Standalone)
	a, b := w.start(), w.start()
	w.equal("the first ticket", a.send("local", ticket("c1", "a fee")), "shipping")
	id := b.awaitHistory("local", "c1", 1)[0].MsgID
	w.equal("feedback", b.admin(http.MethodPost, "/v1/feedback", fmt.Sprintf(`{"msg_id":%q,"correct":["billing"]}`, id)).Code, 200)
	w.equal("its explanation", strings.Contains(b.admin(http.MethodGet, "/v1/decisions/"+id, "").Body, `"router":"ai"`), true)
	w.model.Script(modeltest.Reply{Choice: "billing"})
	w.equal("the same ticket", a.send("local", ticket("c1", "a fee")), "billing")
	w.equal("that of another customer", a.send("local", ticket("c2", "a fee")), "billing")
}
