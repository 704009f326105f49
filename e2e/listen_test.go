package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestListenerRefusesWhatCannotBecomeAMessage(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	large, whole := strings.Repeat("x", 1025), testkit.Gzip("some text")
	for _, c := range []struct {
		name, method, encoding string
		body                   io.Reader
		code                   int
		status                 string
	}{
		{"wrong method", "DELETE", "", nil, 405, "method_not_allowed"},
		{"too large", "POST", "", strings.NewReader(large), 413, "too_large"},
		{"too large, in chunks", "POST", "", io.MultiReader(strings.NewReader(large)), 413, "too_large"},
		{"too large once inflated", "POST", "gzip", strings.NewReader(testkit.Gzip(large)), 413, "too_large"},
		{"not gzip", "POST", "gzip", strings.NewReader("plain"), 400, "bad_request"},
		{"gzip cut short", "POST", "gzip", strings.NewReader(whole[:len(whole)-6]), 400, "bad_request"},
		{"other encoding", "POST", "br", strings.NewReader("x"), 400, "bad_request"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, err := rig.Do(c.method, g.url+"/print/", c.body, "Content-Encoding", c.encoding)
			testkit.Must(t, err)
			equal(t, "id", answered(t, a, c.code, c.status), "")
			if c.code == http.StatusMethodNotAllowed {
				equal(t, "Allow", a.Header.Get("Allow"), "POST, PUT")
			}
		})
	}
	answered(t, g.post("/print/", large[:1024]), 200, "delivered")
	g.AwaitMetric(`hikyaku_messages_rejected_total{reason="too_large",source="tree"}`, 3)
	equal(t, "the one message", only(t, envelopes(t, g.Stop().Stdout)).text(), large[:1024])
}

func TestListenerAnswersWithTheOutcome(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{}, rig.Reply{Code: 400})
	answered(t, g.post("/orders", `{"order":1}`), 200, "delivered")
	answered(t, g.post("/orders", `{"order":2}`), 202, "dead_lettered")
	answered(t, g.post("/orders", `{"test":true}`), 200, "filtered")
	invalid := g.post("/orders", `{}`)
	answered(t, invalid, 422, "dead_lettered")
	contains(t, "the answer", invalid.Body, "schema:", "order")
	equal(t, "content type", invalid.Header.Get("Content-Type"), "application/json")
	equal(t, "sent", g.main.Bodies(), []string{`{"order":1}`, `{"order":2}`})
}

func TestFullBufferAnswersBusyUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	held, open := gate()
	g := startGateway(t, rig.Env{"BUFFER": "1"}, held)
	first := rig.PostLater(t, g.url+"/main", "1")
	g.main.Await(1)
	busy := g.post("/main", "2")
	answered(t, busy, 503, "busy")
	equal(t, "Retry-After", busy.Header.Get("Retry-After"), "1")
	open()
	answered(t, first(), 200, "delivered")
	g.AwaitMetric("hikyaku_queue_depth", 0)
	answered(t, g.post("/main", "3"), 200, "delivered")
	equal(t, "sent", g.main.Bodies(), []string{"1", "3"})
}

func TestSharedPortPicksTheExactPathThenTheLongest(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	g.post("/print/other", "x")
	g.post("/print/branch", "x")
	g.post("/print/branch/leaf/more", "x")
	answered(t, g.post("/print/branch/leaf", "x"), 405, "method_not_allowed")
	_, err := rig.Do(http.MethodPatch, g.url+"/print/branch/leaf", nil)
	testkit.Must(t, err)
	equal(t, "below an exact path", g.post("/main/more", "x").Code, 404)
	equal(t, "the root", g.post("/", "x").Code, 404)
	var sources []string
	for _, e := range envelopes(t, g.Stop().Stdout) {
		sources = append(sources, e.Source)
	}
	equal(t, "sources", sources, []string{"tree", "tree", "branch", "leaf"})
}

func TestRequestBecomesAnEnvelope(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	a := g.post("/print/x?a=1%202", testkit.Gzip(`{"n":1}`), "Content-Encoding", "gzip", "Content-Type", "text/odd",
		"Idempotency-Key", "key-1", "x-tag", "a", "x-tag", "b", "Authorization", "Bearer x", "Cookie", "a=b", "X-Api-Key", "k")
	equal(t, "id", answered(t, a, 200, "delivered"), "key-1")
	e := decode[envelope](t, g.AwaitOutput(1)[0])
	equal(t, "envelope",
		[]string{e.ID, e.Source, e.Protocol, e.Subject, e.ContentType, e.text(), e.Attributes.Method, e.Attributes.Query},
		[]string{"key-1", "tree", "http", "/print/x", "text/odd", `{"n":1}`, "POST", "a=1%202"})
	equal(t, "X-Tag", e.Headers["X-Tag"], []string{"a", "b"})
	for _, name := range []string{"Authorization", "Cookie", "X-Api-Key", "Content-Encoding", "Content-Length"} {
		equal(t, name, e.Headers[name], nil)
	}
	id := answered(t, g.post("/print/", "x", "Idempotency-Key", strings.Repeat("k", 257)), 200, "delivered")
	equal(t, "length of the id for an overlong key", len(id), 26)
}

func TestConcurrentCallersEachGetTheirOwnOutcome(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"WORKERS": "4"})
	bodies := rig.Lines(numbered(400))
	var callers sync.WaitGroup
	for share := range slices.Chunk(bodies, 25) {
		callers.Go(func() {
			for _, body := range share {
				for _, path := range []string{"/both", "/print/"} {
					if a, err := rig.Do(http.MethodPost, g.url+path, strings.NewReader(body)); err != nil || a.Code != 200 {
						t.Errorf("%s to %s: %v, %v", body, path, a, err)
					}
				}
			}
		})
	}
	callers.Wait()
	var printed []string
	for _, e := range envelopes(t, g.Stop().Stdout) {
		printed = append(printed, e.text())
	}
	for name, got := range map[string][]string{"main": g.main.Bodies(), "side": g.side.Bodies(), "stdout": printed} {
		equal(t, name, sorted(got), sorted(bodies))
	}
}
