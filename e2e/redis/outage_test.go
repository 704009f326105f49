package redis

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestRoutingOutlivesRedis(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ fail, repair func(*redistest.Node) }{
		"killed": {(*redistest.Node).Kill, (*redistest.Node).Restart},
		"frozen": {(*redistest.Node).Freeze, (*redistest.Node).Thaw},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, redistest.Standalone)
			w.timeout = "250ms"
			a := w.start()
			a.send("triage", ticket("before", "late parcel"))
			a.awaitHistory("triage", "before", 1)

			c.fail(w.redis.Masters[0])
			b := w.start()
			for _, r := range []relay{a, b} {
				for i := range 3 {
					for source, want := range map[string]string{"triage": "shipping", "cached": "shipping", "metered": "shipping", "once": "desk", "flaky": "desk"} {
						w.equal("a message to "+source, r.send(source, fmt.Sprintf(`{"customer":"during","text":"t","event":%d}`, i)), want)
					}
				}
				r.AwaitLog("store is down")
				r.awaitStore("the circuit breaker is open")
				w.equal("forget", r.admin(http.MethodDelete, "/v1/history/triage/before", "").Code, 503)
				w.equal("failed reads", r.Metrics()[`hikyaku_history_reads_total{outcome="error",route="triage"}`], 3.0)
			}

			c.repair(w.redis.Masters[0])
			for _, r := range []relay{a, b} {
				r.AwaitLog("store is up again")
				r.awaitStore("ok")
			}
			a.send("triage", ticket("after", "late parcel"))
			b.awaitHistory("triage", "after", 1)
			w.model.Script(modeltest.Reply{Choice: "billing"})
			w.equal("a follow-up", b.send("triage", ticket("after", "any news?")), "shipping")
			for _, line := range rig.Lines(a.Stop().Stderr + b.Stop().Stderr) {
				if !strings.HasPrefix(line, "{") || strings.Contains(line, redistest.Password) {
					t.Errorf("the log has %s", line)
				}
			}
		})
	}
}
