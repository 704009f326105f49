// Package console tests the console in Chromium, on a built relay.
package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/templates"
)

func TestMain(m *testing.M) { rig.Main(m) }

const spec = `
version: 1
name: payments
journal: { path: journal.db, keep: 1d }
server:
  admin: { listen: "127.0.0.1:0", token: "{{secrets.TOKEN}}" }
secrets: { TOKEN: "env:TOKEN" }
sources:
  - { name: stripe, type: http, listen: "127.0.0.1:0", path: /stripe, ack: accepted }
  - { name: tickets, type: http, listen: "127.0.0.1:0", path: /tickets }
destinations:
  - { name: ledger, type: http, url: "{{env.LEDGER}}", retry: { attempts: 2, backoff: 1ms } }
  - { name: archive, type: file, path: archive.jsonl }
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: support, type: stdout, format: body, body: "support: {{.json.text}}" }
routes:
  - { name: charges, from: [stripe], filter: 'msg.json.type == "charge.succeeded"', to: [ledger] }
  - { name: keep-all, from: [stripe], to: [archive] }
  - name: triage
    from: [tickets]
    router:
      type: ai
      model: llmfake-decisions/clef
      candidates: [{ name: billing, description: Invoices and refunds }, { name: support, description: Errors and passwords }]
      min_confidence: 0.9
      history: { key: "{{.json.who}}", ttl: 1h }
      fallback: [{ type: static, to: [support] }]
`

const (
	token  = "a-token-for-the-console"
	markup = `<img src=x id=injected onerror=window.injected=1><script>window.injected=1</script>`
	// longNumber is one that JavaScript would round.
	longNumber = "12345678901234567891"
)

func charge(t *testing.T, relay *rig.Process, id, note string) {
	t.Helper()
	body := fmt.Sprintf(`{"type":"charge.succeeded","amount":%s,"note":%q}`, longNumber, note)
	rig.Post(t, relay.URL("stripe")+"/stripe", body, "Content-Type", "application/json", "Idempotency-Key", id, "X-Note", note)
}

func TestAnOperatorsDay(t *testing.T) {
	t.Parallel()
	ledger := rig.NewSink(t)
	relay := rig.Build(t, spec).Start(t, rig.Options{Env: rig.Env{"TOKEN": token, "LEDGER": ledger.URL}})
	b := openBrowser(t)

	// A shared link leads through signing in to its view.
	b.visit(relay.Admin() + "/console#/events")
	b.sees("Admin token")
	b.enter("wrong")
	b.sees("did not accept")
	b.look("sign-in")
	b.enter(token)
	b.sees("No events yet")
	b.look("empty")

	charge(t, relay, "evt_1", "fine")
	ledger.Await(1)
	ledger.Script(rig.Reply{Code: http.StatusBadRequest, Body: markup})
	charge(t, relay, "evt_2", markup)
	charge(t, relay, "evt_3", markup)
	ledger.Await(3)
	ledger.Script(rig.Reply{Code: http.StatusUnprocessableEntity, Body: "unknown account"})
	charge(t, relay, "evt_4", "to discard")
	ledger.Await(4)
	rig.Post(t, relay.URL("tickets")+"/tickets", fmt.Sprintf(`{"who":"a","text":%q}`, markup), "Content-Type", "application/json")
	b.sees("evt_1", "evt_4", "tickets")
	b.look("events")
	b.visit(relay.Admin() + "/console#/events?source=tickets")
	b.await(`document.querySelectorAll("tbody tr").length === 1`)
	b.press("tbody a", "")
	b.sees("Route triage picked support", "below min_confidence")
	b.look("decision")

	b.key("/", "/")
	b.enter("evt_2")
	b.sees("ledger", "400", markup, `"amount": `+longNumber)
	b.look("event")
	b.press("summary", "headers")
	b.sees("X-Note")
	b.look("headers")
	b.key("/", "/")
	b.enter(markup)
	b.sees("No event has this id")
	b.look("no-event")

	ledger.Script(rig.Reply{})
	b.press("nav a", "Dead letters")
	b.sees("3 open")
	b.look("dead-letters")
	b.press(".group button", "Resend")
	b.sees("Resend 2 dead letters?")
	b.look("resend")
	b.press("dialog button", "Resend")
	ledger.Await(6)
	b.sees("1 open")
	b.press(".group a", "422")
	b.await(`document.querySelectorAll("tbody tr").length === 1`)
	b.press("tbody a", "evt_4")
	b.sees("to discard")
	b.press("main button", "Discard")
	b.press("dialog button", "Discard")
	b.sees("Discarded 1 dead letter")
	b.press("nav a", "Dead letters")
	b.sees("No open dead letters")

	b.press("nav a", "Review")
	b.sees("1 unsure decision", "onerror=window.injected")
	b.look("review")
	b.press(".decision button", "billing")
	b.sees("Nothing to review")
	testkit.Contains(t, relay.AwaitOutput(2)[1], "billing: "+markup)

	b.press("nav a", "Overview")
	b.press(`[aria-label="Pause ledger"]`, "")
	b.press("dialog button", "Pause")
	b.sees("ledger is paused")
	charge(t, relay, "evt_5", "waits")
	b.sees("1 waiting")
	b.look("overview")
	b.press(`[aria-label="Resume ledger"]`, "")
	b.sees("are healthy")
	if sent := len(ledger.Await(7)); sent != 7 {
		t.Errorf("the ledger got %d requests, want 7", sent)
	}

	admin := relay.Admin()
	relay.Kill()
	b.sees("may be out of date")
	b.look("offline")
	for _, url := range b.requests {
		if strings.Contains(url, token) || !strings.HasPrefix(url, admin+"/") {
			t.Errorf("the page asked for %s", url)
		}
	}
	if b.faults != nil {
		t.Errorf("the page had faults: %s", b.faults)
	}
}

func TestOnlyThePageIsServedWithoutTheToken(t *testing.T) {
	t.Parallel()
	relay := rig.Build(t, spec).Start(t, rig.Options{Env: rig.Env{"TOKEN": token, "LEDGER": rig.NewSink(t).URL}})
	page := rig.Get(t, relay.Admin()+"/console")
	testkit.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	for _, path := range []string{"/v1/pipeline", "/v1/review", "/v1/events", "/v1/dead-letters", "/v1/destinations", "/console/other"} {
		if code := rig.Get(t, relay.Admin()+path).Code; code != http.StatusUnauthorized {
			t.Errorf("%s answered %d", path, code)
		}
	}
}

func TestTheStarterHasNoTokenAndOnlyItsConsoleCanAct(t *testing.T) {
	t.Parallel()
	starter := strings.NewReplacer(":8080", ":0", ":9090", ":0").Replace(string(templates.Starter("gateway")["hikyaku.yaml"]))
	relay := rig.Build(t, starter).Start(t, rig.Options{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "another site") }))
	defer other.Close()
	isPaused := func() bool { return strings.Contains(rig.Get(t, relay.Admin()+"/v1/destinations").Body, "paused") }
	b := openBrowser(t)

	b.visit(other.URL)
	b.sees("another site")
	b.await(fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors"}).then(() => true)`, relay.Admin()+"/v1/destinations/ledger/pause"))
	if isPaused() {
		t.Fatal("another site paused a destination")
	}

	rig.Post(t, relay.URL("hooks")+"/hooks", `{"type": "payment.succeeded"}`, "Idempotency-Key", "a/b?c#d")
	b.visit(relay.Admin() + "/console#/dead-letters")
	b.press(".group a", "")
	b.press("tbody a", "a/b?c#d")
	b.sees("A transform failed", "the payment has no amount")
	b.look("transform")

	b.visit(relay.Admin())
	b.press(`[aria-label="Pause ledger"]`, "")
	b.press("dialog button", "Pause")
	testkit.Eventually(t, "the console pauses it", isPaused)
}
