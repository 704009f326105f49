// Package brokertest holds every broker that acks to the same promises, on built relays.
package brokertest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const bufferSize = 200

// A Broker is how to use and to run one.
type Broker struct {
	// Source and Destination are keys in flow style, such as `type: nats, url: "{{env.URL}}"`.
	// {{env.REPLICA}} differs between relays that run together, and is the same after a restart.
	Source, Destination string
	// Stores lists those that the source needs, in flow style too.
	Stores string
	// Start returns a server on which the two meet, with nothing of another test's in between.
	Start func(t *testing.T) Server
	// Stall is longer than the source's heartbeats can be missed.
	Stall time.Duration
	// Shares says that replicas divide the messages between them.
	Shares bool
	// Total is how many messages a test sends. It is 10,000 unless the server is too slow for that.
	Total int
	// Only, if set, names the tests to run.
	Only []string
}

// A Server keeps its messages and its address from Stop to Resume. Those are nil if it cannot.
type Server struct {
	Env          rig.Env
	Stop, Resume func()
}

// Run runs the tests, one at a time.
func Run(t *testing.T, b Broker) {
	b.Total = cmp.Or(b.Total, 10000)
	for _, test := range []struct {
		name string
		run  func(*run)
	}{
		{"kill", kill}, {"sigterm", sigterm}, {"broker restart", restart}, {"broker down at start", lateBroker},
		{"replicas", replicas}, {"stalled destination", stall}, {"outage", outage},
	} {
		if b.Only != nil && !slices.Contains(b.Only, test.name) {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			r := &run{T: t, Broker: b, server: b.Start(t), seen: map[string]int{}, byReplica: map[string]int{}}
			r.moved.L = &r.mu
			sink := httptest.NewServer(http.HandlerFunc(r.receive))
			t.Cleanup(sink.Close)
			t.Cleanup(func() { r.allow(math.MaxInt) })
			r.sink = sink.URL
			test.run(r)
		})
	}
}

type run struct {
	*testing.T
	Broker
	server Server
	sink   string

	mu        sync.Mutex
	moved     sync.Cond
	allowed   int // how many distinct messages the sink takes before it stalls
	seen      map[string]int
	byReplica map[string]int
	requests  int
	down      bool
}

func (r *run) receive(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	for len(r.seen) >= r.allowed {
		r.moved.Wait()
	}
	if err != nil || req.Context().Err() != nil { // its relay was killed
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	r.seen[string(body)]++
	r.byReplica[req.URL.Path[1:]]++
	r.requests++
}

func (r *run) allow(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed = n
	r.moved.Broadcast()
}

func (r *run) count(of func() int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return of()
}

// reach waits for n distinct messages, for as long as they keep coming.
func (r *run) reach(n int) {
	r.Helper()
	r.allow(n)
	distinct := func() int { return r.count(func() int { return len(r.seen) }) }
	for before := distinct(); before < n; before = distinct() {
		testkit.Eventually(r, fmt.Sprintf("more than %d of %d messages", before, n), func() bool { return distinct() > before })
	}
}

func (r *run) finish(n int) {
	r.Helper()
	r.reach(n)
	r.allow(math.MaxInt)
	r.Logf("%d messages arrived, with %d duplicates", n, r.count(func() int { return r.requests - n }))
}

func (r *run) env(replica string) rig.Env {
	env := rig.Env{"SINK": r.sink + "/" + replica, "REPLICA": replica}
	maps.Copy(env, r.server.Env)
	return env
}

func (r *run) launch(replica string) *rig.Process {
	r.Helper()
	return rig.Build(r, `
version: 1
name: consumer
sources: [{name: in, reconnect: {backoff: 20ms, max_backoff: 200ms}, `+r.Source+`}]
destinations: [{name: sink, type: http, url: "{{env.SINK}}", timeout: 1h, concurrency: 32, retry: {max_backoff: 1s}}]
routes: [{name: all, from: [in], to: [sink]}]
stores: [`+r.Stores+`]
buffer: {size: `+strconv.Itoa(bufferSize)+`}
server: {admin: {listen: "127.0.0.1:0"}}
`).Start(r, rig.Options{Env: r.env(replica)})
}

func connected(t testing.TB, p *rig.Process) bool {
	return strings.Contains(rig.Get(t, p.Admin()+"/readyz").Body, `"in":"ok"`)
}

func (r *run) consumer(replica string) *rig.Process {
	r.Helper()
	p := r.launch(replica)
	testkit.Eventually(r, "the source to connect", func() bool { return connected(r, p) })
	return p
}

// publish returns when the broker has the messages from one number up to another.
func (r *run) publish(from, to int) {
	r.Helper()
	var lines strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&lines, "{\"n\":%d}\n", n)
	}
	result := rig.Build(r, `
version: 1
name: producer
sources: [{name: lines, type: stdin}]
destinations: [{name: out, timeout: 20s, retry: {attempts: 10}, retry_budget: {enabled: false}, circuit_breaker: {enabled: false}, `+r.Destination+`}]
routes: [{name: all, from: [lines], to: [out]}]
dead_letter: {type: stdout}
server: {admin: {disabled: true}}
`).Run(r, rig.Options{Env: r.env("producer"), Stdin: lines.String()})
	if result.Status != 0 || result.Stdout != "" {
		r.Fatalf("publishing ended with status %d, and dead letters: %.1000s", result.Status, result.Stdout)
	}
}

func (r *run) stop(p *rig.Process, then int) {
	r.Helper()
	p.Signal(syscall.SIGTERM)
	p.AwaitLog("relay is stopping")
	r.allow(then)
	if status := p.Wait().Status; status != 0 {
		r.Errorf("exit status %d", status)
	}
}

func kill(r *run) {
	p := r.consumer("a")
	r.publish(0, r.Total)
	r.reach(r.Total / 3)
	p.Kill()
	r.launch("a")
	r.finish(r.Total)
}

func sigterm(r *run) {
	p := r.consumer("a")
	r.publish(0, r.Total)
	r.reach(r.Total / 3)
	r.stop(p, r.Total)
	p = r.launch("a")
	r.finish(r.Total)
	r.stop(p, math.MaxInt)
	if r.count(func() int { return r.requests }) != r.Total {
		r.Errorf("%d deliveries, want exactly %d", r.requests, r.Total)
	}
}

func restart(r *run) {
	if r.server.Stop == nil {
		r.Skip("the server cannot be restarted")
	}
	r.consumer("a")
	r.publish(0, r.Total)
	r.reach(r.Total / 3)
	r.server.Stop()
	r.allow(r.Total) // so that acks meet a dead connection
	r.server.Resume()
	r.finish(r.Total)
}

func lateBroker(r *run) {
	if r.server.Stop == nil {
		r.Skip("the server cannot be restarted")
	}
	r.server.Stop()
	p := r.launch("a")
	p.AwaitLog("connection failed")
	if rig.Get(r, p.Admin()+"/healthz").Code != http.StatusOK || connected(r, p) {
		r.Error("want a relay that is alive, with a source that is not connected")
	}
	r.server.Resume()
	testkit.Eventually(r, "the source to connect", func() bool { return connected(r, p) })
	r.publish(0, 10)
	r.finish(10)
}

func replicas(r *run) {
	if !r.Shares {
		r.Skip("replicas do not share this source")
	}
	a, sent := r.consumer("a"), r.Total/5
	r.publish(0, sent)
	r.reach(sent / 2)
	r.allow(math.MaxInt)
	b := r.consumer("b")
	for r.count(func() int { return min(r.byReplica["a"], r.byReplica["b"]) }) == 0 { // until the work has been divided
		if sent > 4*r.Total {
			r.Fatal("one replica gets every message")
		}
		r.publish(sent, sent+200)
		sent += 200
		time.Sleep(50 * time.Millisecond)
	}
	r.allow(sent + 500)
	r.publish(sent, sent+r.Total/5)
	r.reach(sent + 500)
	sent += r.Total / 5
	r.stop(a, sent)
	a = r.launch("a") // a broker may keep a member's share until it is back
	b.Kill()
	r.launch("b")
	r.finish(sent)
	r.stop(a, math.MaxInt)
}

func stall(r *run) {
	p := r.consumer("a")
	r.publish(0, 1000)
	time.Sleep(r.Stall)
	r.finish(1000)
	r.stop(p, math.MaxInt)
	if strings.Contains(p.Log(), "connection failed") || r.count(func() int { return r.requests }) != 1000 {
		r.Errorf("want an unbroken connection and 1000 deliveries, got %d", r.requests)
	}
}

func (r *run) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

// outage outlasts the source's heartbeats and ack deadlines. The spec says nothing of outages or dead letters.
func outage(r *run) {
	total := min(r.Total, 1000)
	r.setDown(true)
	p := r.consumer("a")
	r.publish(0, total)
	p.AwaitLog("waiting for the destination")
	time.Sleep(r.Stall)
	const received = `hikyaku_messages_received_total{source="in"}`
	if taken := p.Metrics()[received]; taken > 2*bufferSize {
		r.Errorf("the relay took %v messages in, which its buffer does not bound", taken)
	}
	r.setDown(false)
	r.finish(total)
	p.AwaitMetric(received, float64(total)) // so none came twice
	r.stop(p, math.MaxInt)
	if log := p.Log(); strings.Contains(log, "dead-lettered") || strings.Contains(log, "connection failed") || r.count(func() int { return r.requests }) != total {
		r.Errorf("want an unbroken connection, no dead letter and %d deliveries, got %d", total, r.requests)
	}
}
