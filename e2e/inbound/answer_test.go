package inbound

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestAcceptedDoesNotWaitForDelivery(t *testing.T) {
	t.Parallel()
	d := start(t)
	release := make(chan struct{})
	d.api.Script(rig.Reply{After: release})
	answered(t, d.post("/quick", "x"), 202, "accepted")
	equal(t, "body", d.api.Await(1)[0].Body, "x")
	close(release)
	d.AwaitMetric(`hikyaku_messages_acked_total{source="quick",status="delivered"}`, 1)
}

func TestRespondPassesOnTheReply(t *testing.T) {
	t.Parallel()
	d := start(t)
	large := strings.Repeat("reply", 1<<16)
	d.api.Script(
		rig.Reply{Code: 201, Body: large, Header: map[string]string{"Content-Type": "text/odd", "X-Total": "3", "Keep-Alive": "timeout=5"}},
		rig.Reply{Code: 204},
		rig.Reply{Code: 404, Body: "no such thing"},
	)
	a := d.post("/proxy", "x")
	equal(t, "code", a.Code, 201)
	equal(t, "the body is whole", a.Body == large, true)
	for name, want := range map[string]string{"Content-Type": "text/odd", "X-Total": "3", "Keep-Alive": ""} {
		equal(t, name, a.Header.Get(name), want)
	}
	equal(t, "code", d.post("/proxy", "x").Code, 204)
	answered(t, d.post("/proxy", "x"), 502, "dead_lettered")
	equal(t, "error", answered(t, d.post("/proxy", "skip"), 202, "filtered"), `there is no reply from "api"`)
}

func TestRespondGivesUpWaitingAndDeliveryGoesOn(t *testing.T) {
	t.Parallel()
	d, o := prepare(t)
	o.Env["WAIT"] = "50ms"
	release := make(chan struct{})
	d.api.Script(rig.Reply{After: release})
	answered(t, d.start(o).post("/proxy", "x"), 504, "pending")
	close(release)
	d.AwaitMetric(`hikyaku_messages_acked_total{source="proxy",status="delivered"}`, 1)
}
