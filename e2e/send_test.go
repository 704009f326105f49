package e2e

import (
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestCredentialsAndHopHeadersStayBehind(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	const body = "{ \"b\" : 1.50,\n\"a\":\"<\" }"
	id := answered(t, g.post("/main", testkit.Gzip(body),
		"Content-Encoding", "gzip", "Content-Type", "application/json", "User-Agent", "shop/1", "X-Signature", "abc", "Content-Md5", "AA==",
		"Authorization", "Bearer theirs", "Proxy-Authorization", "x", "Cookie", "a=b", "X-Api-Key", "k", "Api-Key", "k",
		"Connection", "X-Hop", "X-Hop", "1", "Keep-Alive", "timeout=5", "Te", "trailers", "Accept-Encoding", "br",
	), 200, "delivered")
	r := only(t, g.main.Requests())
	equal(t, "request", []string{r.Method, "http://" + r.Host, r.Target, r.Body}, []string{"POST", g.main.URL, "/in", body})
	equal(t, "headers", r.Header, http.Header{
		"Content-Length": {strconv.Itoa(len(body))}, "Content-Type": {"application/json"},
		"Idempotency-Key": {id}, "User-Agent": {"shop/1"}, "X-Signature": {"abc"},
	})
}

func TestConnectionHeaderRemovesOnlyTheCallersHeaders(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	id := answered(t, g.post("/orders", `{"order":1}`, "Connection", "x-checked, idempotency-key"), 200, "delivered")
	h := only(t, g.main.Requests()).Header
	equal(t, "the relay's own headers", []string{h.Get("X-Checked"), h.Get("Idempotency-Key")}, []string{"yes", id})
}

func TestIdempotencyKeyIsTheSameOnEveryAttemptAndHop(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{HangUp: true}, rig.Reply{Code: 503})
	id := answered(t, g.post("/chain", `{"order":7}`), 200, "delivered")
	equal(t, "attempts", len(g.main.Requests()), 3)
	for _, r := range g.main.Requests() {
		equal(t, "attempt",
			[]string{r.Method, r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization"), r.Header.Get("X-Order"), r.Body},
			[]string{"PUT", id, "Bearer ours", "7", `{"wrapped":{"order":7}}`})
	}
	r := only(t, g.side.Requests())
	equal(t, "fallback",
		[]string{r.Header.Get("X-Once"), r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization"), r.Body},
		[]string{id, "", "", `{"order":7}`})
	g.AwaitMetric(`hikyaku_fallback_total{from="first",reason="exhausted",to="second"}`, 1)
}

func TestLineBreakInARenderedHeaderIsNotSent(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	answered(t, g.post("/chain", `{"order":"1\r\nX-More: 2"}`), 200, "delivered")
	equal(t, "requests to the endpoint and to its fallback", []int{len(g.main.Requests()), len(g.side.Requests())}, []int{0, 1})
}

func TestRetryAfterReplacesTheBackoff(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"BACKOFF": "1h"}, rig.Reply{Code: 429, Header: map[string]string{"Retry-After": "0.3"}}, rig.Reply{})
	answered(t, g.post("/main", "x"), 200, "delivered")
	r := g.main.Await(2)
	if wait := r[1].At.Sub(r[0].At); wait < 300*time.Millisecond {
		t.Errorf("retried after %v", wait)
	}
}

func TestSilentEndpointTimesOut(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"TIMEOUT": "50ms"}, rig.Never)
	answered(t, g.post("/main", "x"), 202, "dead_lettered")
	g.AwaitMetric(`hikyaku_delivery_attempts_total{destination="main",endpoint="main",outcome="timeout"}`, 3)
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	redirect := func(code int, to string) rig.Reply {
		return rig.Reply{Code: code, Header: map[string]string{"Location": to}}
	}
	for code, want := range map[int]string{307: "POST x", 308: "POST x"} {
		g.main.Script(redirect(code, g.side.URL+"/moved"))
		answered(t, g.post("/main", "x"), 200, "delivered")
		all := g.side.Await(1)
		last := all[len(all)-1]
		equal(t, "request after a "+strconv.Itoa(code), last.Target+" "+last.Method+" "+last.Body, "/moved "+want)
	}

	g.main.Script(redirect(302, g.side.URL))
	answered(t, g.post("/main", "x"), 202, "dead_lettered")
	g.main.Script(redirect(307, "/again"))
	answered(t, g.post("/main", "x"), 202, "dead_lettered")
	equal(t, "requests that followed", len(g.side.Requests()), 2)
	letters := g.deadLetters()
	equal(t, "302", letters[0].Attributes.DLQ.Hops, []hop{{"main", "permanent", 1}})
	contains(t, "the loop's error", letters[1].Attributes.DLQ.Error, "10 redirects")
}

func TestRedirectToAnotherHostGetsNoCredentials(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil)
	g.main.Script(rig.Reply{Code: 307, Header: map[string]string{"Location": strings.Replace(g.side.URL, "127.0.0.1", "localhost", 1) + "/moved"}})
	answered(t, g.post("/chain", `{"order":7}`), 200, "delivered")
	r := only(t, g.side.Requests())
	equal(t, "request", []string{r.Target, r.Header.Get("Authorization"), r.Header.Get("X-Order")}, []string{"/moved", "", ""})
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	t.Parallel()
	sink := rig.NewTLSSink(t)
	g := startGateway(t, rig.Env{"MAIN": sink.URL})
	answered(t, g.post("/main", "untrusted"), 202, "dead_lettered")
	contains(t, "the error", only(t, g.deadLetters()).Attributes.DLQ.Error, "certificate")

	if runtime.GOOS == "darwin" {
		t.Skip("macOS does not read SSL_CERT_FILE")
	}
	g = startGateway(t, rig.Env{"MAIN": sink.URL, "SSL_CERT_FILE": sink.CertFile})
	answered(t, g.post("/main", "trusted"), 200, "delivered")
	equal(t, "sent", sink.Bodies(), []string{"trusted"})
}

func TestHTTPSGoesThroughTheEnvironmentsProxy(t *testing.T) {
	t.Parallel()
	proxy := rig.NewSink(t, rig.Reply{Code: 502})
	g := startGateway(t, rig.Env{"MAIN": "https://receiver.invalid/", "HTTPS_PROXY": proxy.URL, "NO_PROXY": "127.0.0.1"})
	answered(t, g.post("/main", "{}"), 202, "dead_lettered")
	r := proxy.Await(1)[0]
	equal(t, "request", []string{r.Method, r.Target}, []string{"CONNECT", "receiver.invalid:443"})
}
