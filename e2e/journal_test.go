package e2e

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const journalSpec = `
version: 1
name: journal
defaults: {timeout: 1m, retry: {attempts: 1}}
sources: [{name: in, type: http, listen: "127.0.0.1:0", id: "{{.json.id}}", dedupe: {key: "{{.json.id}}"}}]
destinations:
  - {name: ledger, type: http, url: "{{env.LEDGER}}", per: {key: "{{.json.tenant}}"}}
  - {name: audit, type: http, url: "{{env.AUDIT}}"}
  - {name: parts, type: http, url: "{{env.PARTS}}"}
routes:
  - {name: pay, from: [in], filter: has(msg.json.tenant), transforms: [{redact: ["$.card"]}], to: [ledger, audit]}
  - {name: many, from: [in], filter: has(msg.json.items), transforms: [{split: ".items[]"}], to: [parts]}
buffer: {type: disk, path: "{{env.DIR}}/buffer"}
journal: {path: "{{env.JOURNAL}}", keep: 1d}
server: {admin: {listen: "127.0.0.1:0"}}
`

func TestJournal(t *testing.T) {
	t.Parallel()
	ledger, audit, parts := rig.NewSink(t, rig.Reply{Code: 400, Body: "no such account"}), rig.NewSink(t), rig.NewSink(t)
	options := rig.Options{Env: rig.Env{"DIR": t.TempDir(), "JOURNAL": t.TempDir() + "/journal.db", "LEDGER": ledger.URL, "AUDIT": audit.URL, "PARTS": parts.URL}}
	binary := rig.Build(t, journalSpec)
	p := binary.Start(t, options)
	shows := func(path string, parts ...string) (body string) {
		t.Helper()
		testkit.Eventually(t, path+" to have "+parts[0], func() bool {
			body = rig.Get(t, p.Admin()+path).Body
			return strings.Contains(body, parts[0])
		})
		testkit.Contains(t, body, parts...)
		return body
	}
	post := func(path, body, want string) {
		t.Helper()
		testkit.Contains(t, rig.Post(t, p.Admin()+path, body).Body, want)
	}

	// A dead letter is durable before the answer, and a resend reaches only its destination, once.
	answered(t, rig.Post(t, p.URL("in"), `{"id":"e1","tenant":"acme","card":"4242424242"}`), 202, "dead_lettered")
	shows("/v1/events/e1", `"destination":"audit","status":"delivered"`)
	answered(t, rig.Post(t, p.URL("in"), `{"id":"e0","tenant":"other"}`), 202, "dead_lettered")
	p.Kill()
	p = binary.Start(t, options)
	p.AwaitMetric("hikyaku_buffer_bytes", 0) // the kill may have left its record
	failures := len(ledger.Requests())
	post("/v1/events/discard", `{"ids":["e0"]}`, `"discarded":1`)
	ledger.Script(rig.Reply{Code: 200})
	if body := shows("/v1/events/e1", `"open":true`, `"key":"acme"`, `"status":400`, "no such account", `"route":"many","filtered":true`); strings.Contains(body, "4242424242") {
		t.Errorf("a redacted value is shown: %s", body)
	}
	shows("/v1/dead-letters", `"cause":"status 400","count":1`)
	post("/v1/events/resend", `{"filter":{"stats":"x"}}`, "is no filter")
	post("/v1/events/discard", `{"filter":{"key":""},"erase":true}`, "key is empty")
	post("/v1/events/resend", `{"filter":{"key":"acme"}}`, `"queued":1`)
	shows("/v1/dead-letters", `"groups":[]`)
	post("/v1/events/resend", `{"ids":["e1"]}`, `"queued":0`)
	shows("/v1/events?status=delivered", `"e1"`)
	sent := ledger.Await(failures + 1)
	equal(t, "key of the resend", sent[failures].Header.Get("Idempotency-Key"), sent[0].Header.Get("Idempotency-Key"))

	// Parts that wait on disk through a restart find their entry, and so does the pause.
	post("/v1/destinations/parts/pause", "", `"stored":true`)
	answered(t, rig.Post(t, p.URL("in"), `{"id":"e2","items":[{"n":1},{"n":2}]}`), 202, "accepted")
	shows("/v1/events?status=held", `"e2"`)
	p.Stop()
	p = binary.Start(t, options)
	shows("/v1/destinations", `"paused"`)
	post("/v1/destinations/parts/resume", "", `"paused":false`)
	shows("/v1/events?status=delivered&destination=parts", `"e2"`)
	shows("/v1/events/e2", `"part":"e2-0"`, `"part":"e2-1"`, `"parts":2`)

	// A message for another destination takes the steps of its route.
	post("/v1/events/resend", `{"ids":["e1"],"to":"parts"}`, `"queued":1`)
	testkit.Contains(t, parts.Await(3)[2].Body, `"card":"[redacted]"`)
	post("/v1/events/resend", `{"ids":["e1"],"to":"parts"}`, `"queued":0`)
	post("/v1/events/resend", `{"ids":["e2"],"reroute":true}`, `"queued":1`)
	parts.Await(5)
	post("/v1/events/resend", `{"ids":["e2"],"reroute":true}`, `"queued":0`)

	answered(t, rig.Post(t, p.URL("in"), `{"id":"e3"}`), 200, "filtered")
	answered(t, rig.Post(t, p.URL("in"), `{"id":"e3"}`), 200, "duplicate")
	shows("/v1/events/e3", `"status":"duplicate"`, `"earlier"`, `"status":"filtered"`)
	post("/v1/events/discard", `{"ids":["e3"],"erase":true}`, `"discarded":2`)
	equal(t, "exit status", p.Stop().Status, 0)
	equal(t, "requests", []int{len(ledger.Requests()), len(parts.Requests())}, []int{failures + 1, 5})
}

func TestAJournalDoesNotEndTheWaitInAnOutage(t *testing.T) {
	t.Parallel()
	ledger, others := rig.NewSink(t, rig.Reply{Code: 503}, rig.Reply{Code: 503}, rig.Reply{}), rig.NewSink(t)
	env := rig.Env{"DIR": t.TempDir(), "JOURNAL": t.TempDir() + "/journal.db", "LEDGER": ledger.URL, "AUDIT": others.URL, "PARTS": others.URL}
	p := rig.Build(t, journalSpec).Start(t, rig.Options{Env: env})
	answered(t, rig.Post(t, p.URL("in"), `{"id":"e1","tenant":"acme"}`), 202, "accepted")
	ledger.Await(3)
}
