package e2e

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// flood posts n bodies at once, and counts those refused as busy. It does not
// wait for answers, since a relay holds the callers of a hung destination.
func flood(url, body string, n int) *atomic.Int64 {
	refused := new(atomic.Int64)
	for range n {
		go func() {
			if a, err := rig.Do(http.MethodPost, url, strings.NewReader(body)); err != nil || a.Code == http.StatusServiceUnavailable {
				refused.Add(1) // a refusal can come as a reset, while the body is being sent
			}
		}()
	}
	return refused
}

func TestHungDestinationStallsNoOtherRoute(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"WORKERS": "4", "BUFFER": "40"}, rig.Never)
	refused := flood(g.url+"/main", "x", 50)
	testkit.Eventually(t, "all but half a buffer to be refused", func() bool { return refused.Load() == 30 })
	for range 50 {
		answered(t, g.post("/side", "y"), 200, "delivered")
	}
	equal(t, "sends in flight", len(g.main.Await(4)), 4)
}

func TestRetryInAFanOutRepeatsOnlyTheFailedSend(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{Code: 500}, rig.Reply{Code: 502}, rig.Reply{})
	answered(t, g.post("/both", "x"), 200, "delivered")
	equal(t, "requests", []int{len(g.main.Requests()), len(g.side.Requests())}, []int{3, 1})
}

func TestLargeBodiesForADeadDestinationAreRefusedInBoundedMemory(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]rig.Reply{"hung": rig.Never, "failing": {Code: 503}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startGateway(t, rig.Env{"BACKOFF": "1h"}, reply)
			const sent, halfBuffer = 300, 32
			refused := flood(g.url+"/main", strings.Repeat("x", 1<<20), sent)
			testkit.Eventually(t, "the excess to be refused", func() bool { return refused.Load() >= sent-halfBuffer })
			answered(t, g.post("/side", "y"), 200, "delivered")
			peak := g.PeakMemory()
			const limit = 128e6 + sent*64<<10 // each caller's first 64 KiB are read before it needs room
			t.Logf("peak memory: %d MB", peak/1e6)
			if peak > limit && !rig.Race {
				t.Errorf("that is over %d MB", int(limit)/1e6)
			}
		})
	}
}

func TestBestEffortDestinationHoldsNoAnswerAndLeavesNoDeadLetter(t *testing.T) {
	t.Parallel()
	held, open := gate()
	held.Code = 400
	g := startGateway(t, nil, held)
	answered(t, g.post("/copied", "x"), 200, "delivered")
	g.main.Await(1)
	open()
	g.AwaitMetric(`hikyaku_delivery_dropped_total{destination="optional"}`, 1)
	g.AwaitLog("best-effort delivery dropped")
	equal(t, "dead letters", len(g.deadLetters()), 0)
}

func TestHungBestEffortDestinationRefusesNobody(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"BUFFER": "20"}, rig.Never)
	for range 40 {
		answered(t, g.post("/copied", "x"), 200, "delivered")
	}
	equal(t, "required deliveries", len(g.side.Requests()), 40)
	g.AwaitLog("its backlog fills half the buffer")
}

func TestOpenBreakerStopsAttemptsAndFailsReadiness(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"BREAK_AFTER": "3"}, rig.Reply{Code: 500})
	equal(t, "ready at first", rig.Get(t, g.Admin()+"/readyz").Code, 200)
	answered(t, g.post("/chain", "{}"), 200, "delivered")
	equal(t, "ready with a fallback", rig.Get(t, g.Admin()+"/readyz").Code, 200)

	answered(t, g.post("/main", "1"), 202, "dead_lettered")
	answered(t, g.post("/main", "2"), 202, "dead_lettered")
	equal(t, "requests", len(g.main.Requests()), 6)
	equal(t, "hops", g.deadLetters()[1].Attributes.DLQ.Hops, []hop{{"main", "breaker_open", 0}})
	ready := rig.Get(t, g.Admin()+"/readyz")
	equal(t, "ready", ready.Code, 503)
	contains(t, "/readyz", ready.Body, `"breaker":"open"`)
	equal(t, "alive", rig.Get(t, g.Admin()+"/healthz").Code, 200)
	g.AwaitMetric(`hikyaku_breaker_state{endpoint="main"}`, 2)
}

// A load balancer sends nothing to a relay that is not ready.
func TestReadinessReturnsWithoutTraffic(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"BREAK_AFTER": "3", "OPEN_FOR": "200ms"}, rig.Reply{Code: 500})
	answered(t, g.post("/main", "1"), 202, "dead_lettered")
	g.AwaitLog(`"state":"open"`)
	g.main.Script()
	testkit.Eventually(t, "readiness", func() bool { return rig.Get(t, g.Admin()+"/readyz").Code == 200 })
	answered(t, g.post("/main", "2"), 200, "delivered")
	g.AwaitMetric(`hikyaku_breaker_state{endpoint="main"}`, 0)
}

func TestRetryBudgetCapsAttemptsAndTheLogSummarisesThem(t *testing.T) {
	t.Parallel()
	const sent = 300
	g := startGateway(t, nil, rig.Reply{Code: 429})
	start := time.Now()
	for range sent {
		answered(t, g.post("/main", "x"), 202, "dead_lettered")
	}
	windows := 1 + int(time.Since(start)/(9*time.Second))
	if retries := len(g.main.Requests()) - sent; retries == 0 || retries > sent/5+100*windows {
		t.Errorf("%d retries of %d messages", retries, sent)
	}
	if lines := strings.Count(g.Log(), "attempt failed"); lines == 0 || lines > 10*windows {
		t.Errorf("%d log lines about failed attempts", lines)
	}
}

func TestDestinationThatIsDownAtStartIsReachedLater(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddress(t)
	g := startGateway(t, rig.Env{"MAIN": "http://" + address, "BREAK_AFTER": "3", "OPEN_FOR": "100ms"})
	equal(t, "alive", rig.Get(t, g.Admin()+"/healthz").Code, 200)
	answered(t, g.post("/main", "early"), 202, "dead_lettered")
	g.AwaitLog(`"state":"open"`) // refused connections count
	answered(t, g.post("/side", "x"), 200, "delivered")

	l, err := net.Listen("tcp", address)
	testkit.Must(t, err)
	defer l.Close()
	go func() { _ = http.Serve(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) }() // until l closes
	testkit.Eventually(t, "a delivery", func() bool { return g.post("/main", "late").Code == 200 })
}
