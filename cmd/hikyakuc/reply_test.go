package main

import (
	"strings"
	"testing"
)

const replyingSpec = `
version: 1
name: replying
secrets: { HOOK: env:HOOK }
sources:
  - name: in
    type: http
    listen: "127.0.0.1:0"
    auth: { webhook: { provider: slack, secret: "{{secrets.HOOK}}" } }
    reply:
      - { when: '"ping" in msg.query', unsigned: true, body: "{{.query.ping}}", headers: { X-Pong: "yes" } }
      - { deliver: true, status: 202, content_type: text/xml, body: "<Response/>" }
destinations: [{ name: out, type: stdout }]
routes: [{ name: all, from: [in], to: [out] }]
`

func TestTestExplainAndDiffKnowReplies(t *testing.T) {
	p := newProject(t, replyingSpec)
	p.write("replies.test.yaml", `
tests:
  - name: ping
    source: in
    attributes: { http.query: ping=a+b }
    expect: { status: replied, to: [], reply: { status: 200, body: a b, headers: { X-Pong: "yes" } } }
  - name: handshake
    source: in
    body: { type: url_verification, challenge: c }
    expect: { reply: { body: c } }
  - name: event
    source: in
    body: {}
    expect: { to: [out], reply: { status: 202, content_type: text/xml, body: <Response/> } }
  - name: wrong
    source: in
    body: {}
    expect: { reply: { status: 200, body: other } }
`)
	out, _ := p.run(1, hikyakuc, "test", "replies.test.yaml")
	p.contains(out, "3 passed, 1 failed", "reply: status: want 200, got 202", "reply: the body differs")

	out, _ = p.run(0, hikyakuc, "explain")
	p.contains(out, "answers its handshake", `replies 200 unsigned when "ping" in msg.query`)

	p.write("new.yaml", strings.Replace(replyingSpec, "unsigned: true, ", "", 1))
	out, _ = p.run(1, hikyakuc, "diff", "hikyaku.yaml", "new.yaml")
	p.contains(out, "replies 200 without delivering")
}
