package outbound

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const headersSpec = `
version: 1
name: headers
server: {admin: {disabled: true}}
defaults: {retry: {attempts: 1}}
sources:
  - {name: plain, type: http, listen: "127.0.0.1:0", path: /plain, respond: {from: plain}}
  - {name: keyed, type: http, listen: "127.0.0.1:0", path: /keyed, respond: {from: keyed}}
  - {name: listed, type: http, listen: "127.0.0.1:0", path: /listed, respond: {from: listed}}
  - {name: changed, type: http, listen: "127.0.0.1:0", path: /changed}
  - {name: rendered, type: http, listen: "127.0.0.1:0", path: /rendered}
  - {name: read, type: http, listen: "127.0.0.1:0", path: /read}
destinations:
  - {name: plain, type: http, url: "{{env.SINK}}"}
  - name: keyed
    type: http
    url: "{{env.SINK}}"
    headers: {Authorization: "Bearer {{env.OWN}}", X-Account: '{{header .headers "stripe-account"}}'}
  - {name: listed, type: http, url: "{{env.SINK}}", forward_headers: [authorization, X-Forwarded-F*, Set-Cookie]}
  - {name: signer, type: http, url: "{{env.SINK}}", transforms: [{headers: {set: {Authorization: "Bearer {{env.OWN}}", X-Signature: new}}}]}
  - {name: rendered, type: http, url: "{{env.SINK}}", body: '{"n": 1}'}
  - {name: archive, type: file, path: archive.jsonl}
dead_letter: {type: file, path: dead.jsonl}
routes:
  - {name: plain, from: [plain], to: [plain, archive]}
  - {name: keyed, from: [keyed], to: [keyed]}
  - {name: listed, from: [listed], to: [listed]}
  - {name: changed, from: [changed], transforms: [{jq: "{id}"}], to: [signer]}
  - {name: rendered, from: [rendered], to: [rendered]}
  - name: read
    from: [read]
    filter: msg.headers["X-Gitlab-Token"].endsWith("gitlab") && msg.attributes["http.query"].contains("token=")
    to: [plain, archive]
`

var callerHeaders = []string{
	"Authorization", "Bearer MARKERcaller", "X-Gitlab-Token", "MARKERgitlab", "X-Goog-Api-Key", "MARKERgoogle",
	"X-Http-Method-Override", "DELETE", "X-Forwarded-For", "192.0.2.1", "Stripe-Account", "acct_1",
	"X-Github-Event", "push", "X-Hub-Signature-256", "sha256=00", "Content-Md5", "AA==", "Content-Type", "application/x-www-form-urlencoded",
}

func TestHeadersThatPassARelay(t *testing.T) {
	t.Parallel()
	sink := rig.NewSink(t, rig.Reply{Header: map[string]string{"Set-Cookie": "s=1", "X-Backend": "b", "X-Accel-Redirect": "/secret"}})
	p := rig.BuildNative(t, headersSpec).Start(t, rig.Options{Env: rig.Env{"SINK": sink.URL, "OWN": "own"}})
	post := func(source string) (request, reply http.Header) {
		before := len(sink.Requests())
		reply = rig.Post(t, p.URL(source)+"/"+source+"?a=1&token=MARKERquery", `{"id":1,"x":2}`, callerHeaders...).Header
		return sink.Await(before + 1)[before].Header, reply
	}
	names := func(h http.Header) string {
		usual := []string{"Content-Length", "Content-Type", "Date", "Idempotency-Key", "User-Agent"}
		return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(h)), func(name string) bool { return slices.Contains(usual, name) }), " ")
	}
	for _, c := range []struct{ source, request, reply string }{
		{"plain", "Content-Md5 Stripe-Account X-Github-Event X-Hub-Signature-256", "X-Backend"},
		{"keyed", "Authorization Content-Md5 X-Account X-Github-Event X-Hub-Signature-256", ""},
		{"listed", "Authorization Content-Md5 Stripe-Account X-Forwarded-For X-Github-Event X-Hub-Signature-256", "Set-Cookie X-Backend"},
		{"changed", "Authorization X-Github-Event X-Signature", ""},
		{"rendered", "Stripe-Account X-Github-Event", ""},
		{"read", "Content-Md5 Stripe-Account X-Github-Event X-Hub-Signature-256", ""},
	} {
		if request, reply := post(c.source); names(request) != c.request || names(reply) != c.reply {
			t.Errorf("%s: the request had %q and the reply %q; want %q and %q", c.source, names(request), names(reply), c.request, c.reply)
		}
	}
	for _, c := range [][3]string{{"keyed", "X-Account", "acct_1"}, {"changed", "Authorization", "Bearer own"}, {"rendered", "Content-Type", "application/json"}} {
		if request, _ := post(c[0]); request.Get(c[1]) != c[2] {
			t.Errorf("%s: %s is %q, want %q", c[0], c[1], request.Get(c[1]), c[2])
		}
	}
	sink.Script(rig.Reply{Code: 400})
	post("plain")

	result := p.Stop()
	for _, text := range []string{result.Read("archive.jsonl"), result.Read("dead.jsonl")} {
		testkit.Contains(t, text, `"http.query":"a=1"`)
		if strings.Contains(text, marker) {
			t.Errorf("a credential was stored: %s", text)
		}
	}
	if n := strings.Count(result.Stderr, `"destination":"keyed","header":"Stripe-Account"`); n != 1 {
		t.Errorf("the log names a header %d times: %s", n, result.Stderr)
	}
}
