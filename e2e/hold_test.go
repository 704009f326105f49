package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestHoldOutlastsAnOutageInOrder(t *testing.T) {
	d := newDiskRelay(t, rig.Env{"ACK": "delivered"}).start()
	d.held.Script(rig.Reply{Code: 503})
	var want []string
	for n := range 5 {
		want = append(want, fmt.Sprintf(`{"k":1,"n":%d}`, n))
		d.accept("/a/held", want[n])
	}
	equal(t, "the other destination", d.a.Bodies(), want)
	equal(t, "ready", rig.Get(t, d.Admin()+"/readyz").Code, 200)
	d.Stop()
	equal(t, "a secret on disk", strings.Contains(d.stored(), "MARKER"), false)
	before := len(d.held.Requests())
	d.held.Script(rig.Reply{})
	d.start().awaitEmpty()
	equal(t, "after the outage", d.held.Bodies()[before:], want)
	equal(t, "the step with the secret", d.held.Requests()[before].Header.Get("X-Token"), "MARKER-token")
	answered(t, rig.Post(t, d.url+"/held", "x"), 200, "delivered")
}

func TestHoldEndsAtMaxAgeOrAPermanentError(t *testing.T) {
	d := newDiskRelay(t, rig.Env{"MAX_AGE": "300ms"}).start()
	d.held.Script(rig.Reply{Code: 400}, rig.Reply{Code: 503})
	d.accept("/held", "refused")
	d.awaitEmpty()
	for range 3 {
		d.accept("/held", "old")
	}
	d.awaitEmpty()
	dead := d.deadLetters()
	equal(t, "dead letters", len(dead), 4)
	equal(t, "the first", dead[0].Attributes.DLQ.Hops, []hop{{"held", "permanent", 1}})
	contains(t, "the last", dead[3].Attributes.DLQ.Error, "max_age", "503")
}

func TestOutageAfterOneThatExpiredIsLogged(t *testing.T) {
	d := newDiskRelay(t, rig.Env{"ACK": "delivered", "MAX_AGE": "1s"}).start()
	for range 2 {
		d.held.Script(rig.Reply{Code: 503})
		d.accept("/held", "old")
		d.awaitEmpty()
		d.held.Script(rig.Reply{})
		answered(t, rig.Post(t, d.url+"/held", "x"), 200, "delivered")
	}
	equal(t, "warnings", strings.Count(d.Stop().Stderr, "waiting for the destination"), 2)
}
