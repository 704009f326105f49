package outbound

import (
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
)

const sendSpec = `
version: 1
name: send
secrets: {PATH: "env:S_PATH", KEY: "env:S_KEY", CLIENT: "env:S_CLIENT", SIGN: "env:S_SIGN"}
server: {admin: {listen: "127.0.0.1:0"}}
observability: {logs: {level: debug}}
egress: {allow: ["{{env.ALLOW}}"]}
defaults: {retry: {attempts: 1}}
sources:
  - {name: api, type: http, listen: "127.0.0.1:0", path: /api, respond: {from: api}}
  - {name: pool, type: http, listen: "127.0.0.1:0", path: /pool}
  - {name: rich, type: http, listen: "127.0.0.1:0", path: /rich}
  - {name: late, type: http, listen: "127.0.0.1:0", path: /late}
destinations:
  - name: api
    type: http
    url: "{{env.API}}/{{secrets.PATH}}/{{.json.id}}?q={{.json.q}}"
    headers: {X-Key: "{{secrets.KEY}}"}
    compression: gzip
    oauth2: {token_url: "{{env.TOKENS}}", client_id: relay, client_secret: "{{secrets.CLIENT}}"}
    sign: {secret: "{{secrets.KEY}}", timestamp_header: X-Time}
  - name: pool
    type: group
    health_check: {path: /health, interval: 20ms, unhealthy_after: 1}
    members:
      - name: locked
        type: https
        url: "{{env.LOCKED}}/in"
        tls: {ca_file: ca.pem, cert_file: client.pem, key_file: client.key}
        headers: {Content-Type: application/json}
        body: '"{{.json.q}}"'
  - {name: out, type: stdout, format: body}
  - name: late
    type: stdout
    format: body
    fallback: [out]
    transforms: [{enrich: {url: "{{env.CRM}}/late", method: POST, into: late}}]
dead_letter:
  type: http
  url: "{{env.DEAD}}"
  body: "{{json .}}"
  sign: {secret: "{{secrets.SIGN}}", scheme: standard}
routes:
  - {name: api, from: [api], to: [api]}
  - {name: pool, from: [pool], to: [pool]}
  - {name: late, from: [late], to: [late]}
  - name: rich
    from: [rich]
    transforms:
      - enrich: {url: "{{env.CRM}}/{{secrets.PATH}}/{{.json.id}}", headers: {X-Key: "{{secrets.KEY}}"}, into: meta.customer, cache: 1h}
    to: [out]
`

type sender struct {
	*rig.Process
	api, tokens, crm, dead *rig.Sink
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func startSender(t *testing.T, certs testkit.TLSFiles, changes rig.Env) sender {
	s := sender{api: rig.NewSink(t), tokens: tokenServer(t), crm: rig.NewSink(t), dead: rig.NewSink(t)}
	env := rig.Env{
		"S_PATH": "MARKERpath", "S_KEY": "MARKERkey", "S_CLIENT": "MARKERclient", "S_SIGN": "whsec_MARKERsg", "ALLOW": "127.0.0.1",
		"API": s.api.URL, "TOKENS": s.tokens.URL, "CRM": s.crm.URL, "DEAD": s.dead.URL, "LOCKED": rig.NewSink(t).URL,
	}
	maps.Copy(env, changes)
	s.Process = rig.BuildNative(t, sendSpec).Start(t, rig.Options{Env: env, Files: map[string]string{
		"ca.pem": read(t, certs.CA), "client.pem": read(t, certs.ClientCert), "client.key": read(t, certs.ClientKey),
	}})
	return s
}

func (s sender) post(t *testing.T, source, body string) rig.Answer {
	t.Helper()
	return rig.Post(t, s.URL(source)+"/"+source, body)
}

func mac(key []byte, text string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

func TestEveryKeyAtOnce(t *testing.T) {
	s := startSender(t, testkit.NewTLS(t), nil)
	long := strings.Repeat("reply ", 1000)
	s.api.Script(rig.Reply{Code: 401}, rig.Reply{Code: 201, Body: long})
	const body = `{"id": "a/b c", "q": "x&y=z"}`
	if a := s.post(t, "api", body); a.Code != 201 || a.Body != long {
		t.Errorf("the caller got %d with %d bytes", a.Code, len(a.Body))
	}
	for i, r := range s.api.Await(2) {
		if r.Target != "/MARKERpath/a%2Fb%20c?q=x%26y%3Dz" || r.Header.Get("Authorization") != fmt.Sprint("Bearer MARKERtoken", i+1) || r.Header.Get("Content-Encoding") != "gzip" {
			t.Errorf("request %d went to %s with %v", i, r.Target, r.Header)
		}
		if r.Header.Get("X-Signature-256") != hex.EncodeToString(mac([]byte("MARKERkey"), r.Header.Get("X-Time")+"."+r.Body)) {
			t.Errorf("request %d is not signed over the bytes sent", i)
		}
		inflated, err := gzip.NewReader(strings.NewReader(r.Body))
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := io.ReadAll(inflated); string(text) != body {
			t.Errorf("request %d holds %q", i, text)
		}
	}
}

func TestGuardRefusalIsDeadLetteredAndSigned(t *testing.T) {
	s := startSender(t, testkit.NewTLS(t), rig.Env{"ALLOW": "only.test"})
	s.post(t, "api", `{"id": 1}`)
	s.post(t, "rich", `{"id": 1}`)
	key, _ := base64.StdEncoding.DecodeString("MARKERsg")
	for _, r := range s.dead.Await(2) {
		signed := r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "." + r.Body
		if !strings.Contains(r.Body, "127.0.0.1 is not in egress.allow") || r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac(key, signed)) {
			t.Errorf("the dead letter is %s with %v", r.Body, r.Header)
		}
	}
	if len(s.api.Requests())+len(s.crm.Requests()) > 0 {
		t.Error("a request got past the guard")
	}
}

func TestMemberTakesNewCertificatesAtReload(t *testing.T) {
	certs, stale := testkit.NewTLS(t), testkit.NewTLS(t)
	bodies := make(chan string, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/in" {
			bodies <- string(body)
		}
	}))
	var err error
	if server.TLS, err = tlsconf.Server(certs.Server()); err != nil {
		t.Fatal(err)
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	stale.CA = certs.CA
	s := startSender(t, stale, rig.Env{"LOCKED": server.URL})
	const healthy = `hikyaku_member_healthy{destination="pool",member="locked"}`
	s.AwaitMetric(healthy, 0)
	for name, from := range map[string]string{"client.pem": certs.ClientCert, "client.key": certs.ClientKey} {
		if err := os.Rename(from, s.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	s.Signal(syscall.SIGHUP)
	s.AwaitMetric(healthy, 1)
	if a := s.post(t, "pool", `{"q": "say \"hi\""}`); a.Code != 200 {
		t.Fatal(a)
	}
	if got := <-bodies; got != `"say \"hi\""` {
		t.Errorf("the member got %s", got)
	}
}

func TestEnrichOnRouteAndDestination(t *testing.T) {
	s := startSender(t, testkit.NewTLS(t), nil)
	s.crm.Script(rig.Reply{Body: `{"tier": 1}`}, rig.Reply{Body: "2"}, rig.Reply{Code: 500})
	for _, source := range []string{"rich", "rich", "late", "late"} {
		s.post(t, source, `{"id":9007199254740993}`)
	}
	const rich = `{"id":9007199254740993,"meta":{"customer":{"tier":1}}}`
	if got := s.AwaitOutput(4); !slices.Equal(got, []string{rich, rich, `{"id":9007199254740993,"late":2}`, `{"id":9007199254740993}`}) {
		t.Errorf("got %q", got)
	}
	if r := s.crm.Requests()[0]; r.Target != "/MARKERpath/9007199254740993" || r.Header.Get("X-Key") != "MARKERkey" {
		t.Errorf("the call was %+v", r)
	}
}

func TestFailuresRevealNoSecret(t *testing.T) {
	s := startSender(t, testkit.NewTLS(t), nil)
	const echo = "no /MARKERpath/1 for MARKERkey"
	var shown []string
	try := func() {
		shown = append(shown, s.post(t, "api", `{"id": 1}`).Body, s.post(t, "rich", `{"id": 1}`).Body)
	}
	s.crm.Script(rig.Reply{Code: 404, Body: echo}, rig.Reply{Body: echo}, rig.Reply{HangUp: true})
	s.tokens.Script(rig.Reply{Code: 401, Body: `{"error": "MARKERclient"}`}, rig.Reply{Body: `{"access_token": "MARKERtoken"}`})
	for _, reply := range []rig.Reply{{}, {Code: 403, Body: echo + " with MARKERtoken"}, {HangUp: true}, {Code: 307, Header: map[string]string{"Location": "::/MARKERpath"}}} {
		s.api.Script(reply)
		try()
	}
	if letters := s.dead.Await(8); !strings.Contains(letters[2].Body, "no /‹secret:PATH›/1") {
		t.Errorf("a dead letter lacks the receiver's answer: %s", letters[2].Body)
	}
	assertHidden(t, s.Process, append(shown, s.dead.Bodies()...)...)
}
