package journal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (r *replica) queue(to string, ids ...string) {
	r.t.Helper()
	_, queued, err := r.Journal.Resend(r.t.Context(), journal.ResendRequest{Filter: journal.Filter{IDs: ids}, To: to})
	if err != nil || queued != int64(len(ids)) {
		r.t.Fatalf("%d were queued, %v", queued, err)
	}
}

// awaitResends waits until the JSON of an entry's resends ends with a text, and returns the entry.
func (r *replica) awaitResends(id, end string) (e journal.Event) {
	r.t.Helper()
	testkit.Eventually(r.t, "the resends of "+id+" to end with "+end, func() bool {
		var err error
		e, err = r.Show(r.t.Context(), id)
		return err == nil && strings.HasSuffix(jsonOf(r.t, e.Resends), end)
	})
	return e
}

func testResendsAreShown(t *testing.T, s settings.Journal) {
	r := open(t, s)
	r.add("dead", event.DeadLettered)
	r.add("done", event.Delivered)
	r.queue("", "dead")
	r.queue("spare", "done")
	testkit.Must(t, r.SetPause(t.Context(), host.Pause{Destination: "ledger", Key: "acme"}, true))
	r.awaitResends("dead", `[{"status":"paused","destination":"ledger","route":"all","key":"acme"}]`)
	r.awaitResends("done", `[{"status":"queued","destination":"spare"}]`)

	r.send = func() error { return errors.New("a step failed on hunter2") }
	testkit.Must(t, r.host.Start())
	const why = `"error":"it cannot be resent: a step failed on ‹secret:KEY›"`
	testkit.Contains(t, jsonOf(t, r.awaitResends("dead", "null").Deliveries), `"open":true`, why)
	if e := r.awaitResends("done", why+"}]"); len(e.Deliveries) != 1 || e.Status != "delivered" {
		t.Errorf("a resend that was not made has changed the entry to %+v", e)
	}
	r.close()

	r = open(t, s)
	r.queue("spare", "done")
	testkit.Must(t, r.host.Start())
	r.awaitResends("done", "null")
}

func testWaitingReroutesLeaveRoom(t *testing.T, s settings.Journal) {
	r := open(t, s)
	for i := range 40 {
		r.add(fmt.Sprint("rerouted", i), event.DeadLettered)
	}
	testkit.Must(t, r.Flush(t.Context()))
	_, _, err := r.Journal.Resend(t.Context(), journal.ResendRequest{Reroute: true})
	testkit.Must(t, err)
	r.add("plain", event.DeadLettered)
	r.queue("", "plain")

	paused := make(chan struct{})
	defer close(paused)
	r.send = func() error {
		<-paused
		return nil
	}
	testkit.Must(t, r.host.Start())
	testkit.Eventually(t, "the plain resend", func() bool { return len(r.resent) > 0 && <-r.resent == "plain" })
}
