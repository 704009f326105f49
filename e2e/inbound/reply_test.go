package inbound

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const replySpec = `
version: 1
name: replies
secrets: { HOOK: file://hook }
sources:
  - name: meta
    type: http
    listen: &port 127.0.0.1:0
    path: /meta
    auth: { webhook: { provider: meta, secret: "{{secrets.HOOK}}", verify_token: "a b" } }
  - name: slack
    type: http
    listen: *port
    path: /slack
    auth: { webhook: { provider: slack, secret: "{{secrets.HOOK}}" } }
    reply: [{ deliver: true }]
  - name: proxied
    type: http
    listen: *port
    path: /proxied
    respond: { from: api }
    auth: { webhook: { provider: slack, secret: "{{secrets.HOOK}}" } }
  - { name: zoom, type: http, listen: *port, path: /zoom, auth: { webhook: { provider: zoom, secret: "{{secrets.HOOK}}" } } }
  - name: graph
    type: http
    listen: *port
    path: /graph
    reply:
      - { when: '"validationToken" in msg.query', body: "{{.query.validationToken}}" }
      - { when: 'msg.json.value.all(n, n.clientState == "{{secrets.HOOK}}") && size(msg.json.value) > 0', deliver: true, status: 202 }
      - status: 401
  - name: sms
    type: http
    listen: *port
    path: /sms
    auth: { webhook: { provider: twilio, secret: "{{secrets.HOOK}}", url: "https://example.com/sms" } }
    reply: [{ deliver: true, content_type: text/xml, body: "<Response/>" }]
  - name: echo
    type: http
    listen: *port
    path: /echo
    auth: { api_key: { keys: [sesame], header: X-Key }, hmac: { header: X-Sig, secret: "{{secrets.HOOK}}" } }
    reply:
      - { unsigned: true, when: '"xml" in msg.query', content_type: text/xml, body: "<a>{{.query.xml}}</a>" }
      - { unsigned: true, when: '"json" in msg.query', content_type: application/json, body: '{"a":"{{index .query "json"}}"}' }
      - { unsigned: true, when: '"header" in msg.query', headers: { X-Echo: "{{.query.header}}" } }
      - { unsigned: true, when: 'msg.json.ping > 1', body: "{{.json.ping}} {{.source}}" }
  - { name: query, type: http, listen: *port, path: /query }
  - { name: refused, type: http, listen: *port, path: /refused, reply: [{ deliver: true, body: thanks }] }
destinations:
  - { name: api, type: http, url: "{{env.API}}" }
routes:
  - { name: all, from: [meta, slack, proxied, zoom, graph, sms, echo], to: [api] }
  - { name: objects, from: [refused], transforms: [validate: { schema: { type: object } }], to: [api] }
  - { name: queries, from: [query], filter: 'msg.query["token"] == "t"', transforms: [jq: $msg.query], to: [api] }
dead_letter: { type: file, path: dead.jsonl }
server: { admin: { listen: "127.0.0.1:0" } }
`

func TestReplies(t *testing.T) {
	t.Run("fasthttp", func(t *testing.T) { testReplies(t, rig.BuildNative(t, replySpec)) })
	t.Run("net/http", func(t *testing.T) { testReplies(t, rig.BuildStandard(t, replySpec)) })
}

func testReplies(t *testing.T, relay *rig.Binary) {
	const secret, plain = "hush", "text/plain; charset=utf-8"
	api := rig.NewSink(t)
	base := relay.Start(t, rig.Options{Env: rig.Env{"API": api.URL}, Files: map[string]string{"hook": secret}}).URL("meta")
	sum := func(text string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	v0 := func(sender, body string) []string {
		return []string{"X-" + sender + "-Request-Timestamp", now, "X-" + sender + "-Signature", "v0=" + sum("v0:"+now+":"+body)}
	}
	form := hmac.New(sha1.New, []byte(secret))
	form.Write([]byte("https://example.com/smsBodyhi"))
	twilio := []string{"Content-Type", "application/x-www-form-urlencoded", "X-Twilio-Signature", base64.StdEncoding.EncodeToString(form.Sum(nil))}
	const (
		slack = `{"type":"url_verification","challenge":"<c>"}`
		event = `{"type":"event_callback","text":"url_verification"}`
		zoom  = `{"event":"endpoint.url_validation","payload":{"plainToken":"p\"t"}}`
		graph = `{"value":[{"clientState":"hush"}]}`
	)
	large, key := `"`+strings.Repeat("x", 70<<10)+`"`, []string{"X-Key", "sesame"}

	for _, c := range []struct {
		name, method, path, body string
		headers                  []string
		code                     int
		contentType, answer      string // checked if contentType is set
		delivered                string
	}{
		{"meta verifies", "GET", "/meta?hub.mode=subscribe&hub.verify_token=a+b&hub.challenge=42", "", nil, 200, plain, "42", ""},
		{"meta's token is wrong", "GET", "/meta?hub.mode=subscribe&hub.verify_token=a&hub.challenge=42", "", nil, 403, "", "", ""},
		{"another GET", "GET", "/meta", "", nil, 405, "", "", ""},
		{"meta's event", "POST", "/meta", "{}", []string{"X-Hub-Signature-256", "sha256=" + sum("{}")}, 200, "", "", "{}"},
		{"meta's large event", "POST", "/meta", large, []string{"X-Hub-Signature-256", "sha256=" + sum(large)}, 200, "", "", large},
		{"meta unsigned", "POST", "/meta", "{}", nil, 401, "", "", ""},
		{"slack verifies", "POST", "/slack", slack, v0("Slack", slack), 200, plain, "<c>", ""},
		{"slack unsigned", "POST", "/slack", slack, v0("Slack", "other"), 401, "", "", ""},
		{"slack's event", "POST", "/slack", event, v0("Slack", event), 200, plain, "", event},
		{"slack with respond", "POST", "/proxied", slack, v0("Slack", slack), 200, "", "", slack},
		{"zoom verifies", "POST", "/zoom", zoom, v0("Zm", zoom), 200, "application/json", `{"plainToken":"p\"t","encryptedToken":"` + sum(`p"t`) + `"}`, ""},
		{"zoom signs for no stranger", "POST", "/zoom", zoom, v0("Zm", "other"), 401, "", "", ""},
		{"zoom's event", "POST", "/zoom", event, v0("Zm", event), 200, "", "", event},
		{"graph validates", "POST", "/graph?validationToken=Validation%3A+%3Cb%3E", "", nil, 200, plain, "Validation: <b>", ""},
		{"graph notifies", "POST", "/graph", graph, nil, 202, plain, "", graph},
		{"graph's state is wrong", "POST", "/graph", `{"value":[{"clientState":"x"}]}`, nil, 401, plain, "", ""},
		{"graph's rule fails", "POST", "/graph", `{"value":3}`, nil, 401, plain, "", ""},
		{"twilio", "POST", "/sms", "Body=hi", twilio, 200, "text/xml", "<Response/>", "Body=hi"},
		{"xml stays text", "GET", "/echo?xml=%3C/a%3E%26", "", key, 200, "text/xml", "<a>&lt;/a&gt;&amp;</a>", ""},
		{"json stays text", "GET", "/echo?json=%22,%22b&json=2", "", key, 200, "application/json", `{"a":"\",\"b"}`, ""},
		{"unsigned reads the body", "POST", "/echo", `{"ping":2}`, key, 200, plain, "2 echo", ""},
		{"unsigned still needs the key", "POST", "/echo?xml=a", "", nil, 401, "", "", ""},
		{"no rule holds", "POST", "/echo", `{"ping":1}`, append(key, "X-Sig", sum(`{"ping":1}`)), 200, "", "", `{"ping":1}`},
		{"only a named credential is kept", "POST", "/query?token=t&api_key=k&a=%C3%A9+1&b", "{}", nil, 200, "", "", `{"a":"é 1","b":"","token":"t"}`},
		{"a refusal is not replaced", "POST", "/refused", "3", nil, 422, "", "", ""},
	} {
		// A reader of unknown length makes the body chunked.
		for _, body := range []io.Reader{strings.NewReader(c.body), io.MultiReader(strings.NewReader(c.body))} {
			before := len(api.Bodies())
			a, err := rig.Do(c.method, base+c.path, body, c.headers...)
			testkit.Must(t, err)
			if a.Code != c.code {
				t.Errorf("%s: status %d: %s", c.name, a.Code, a.Body)
			}
			if c.contentType != "" && (a.Body != c.answer || a.Header.Get("Content-Type") != c.contentType || a.Header.Get("X-Content-Type-Options") != "nosniff") {
				t.Errorf("%s: answered %q with %v", c.name, a.Body, a.Header)
			}
			if got := strings.Join(api.Bodies()[before:], "|"); got != c.delivered {
				t.Errorf("%s: delivered %.80q", c.name, got)
			}
		}
	}

	a, err := rig.Do(http.MethodGet, base+"/echo?header=a+b", nil, key...)
	testkit.Must(t, err)
	if a.Header.Get("X-Echo") != "a b" {
		t.Errorf("the header is not set: %v", a)
	}
	a, err = rig.Do(http.MethodGet, base+"/echo?header=a%0D%0AX-Other:+1", nil, key...)
	testkit.Must(t, err)
	if a.Header.Get("X-Other") != "" {
		t.Errorf("a caller's text became a header: %v", a)
	}
}
