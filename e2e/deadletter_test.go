package e2e

import (
	"os"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestDeadLetterRecordsEveryHop(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{Code: 503})
	g.side.Script(rig.Reply{Code: 403, Body: "no such account"})
	a := g.post("/chain", `{"order":7}`)
	id := answered(t, a, 202, "dead_lettered")

	letter := only(t, g.deadLetters())
	equal(t, "message", []string{letter.ID, letter.Source, letter.text()}, []string{id, "chain", `{"order":7}`})
	record := letter.Attributes.DLQ
	if record.At.Before(letter.ReceivedAt) || record.At.Location() != time.UTC {
		t.Errorf("stored at %v, received at %v", record.At, letter.ReceivedAt)
	}
	equal(t, "record", record, deadLetter{
		At: record.At, Relay: "gateway", Route: "chain", Destination: "first", Reason: "delivery", Attempts: 4,
		Error: "status 403: no such account", Hops: []hop{{"first", "exhausted", 3}, {"second", "permanent", 1}},
	})
	info, err := os.Stat(g.Path("kept/dead.jsonl"))
	testkit.Must(t, err)
	equal(t, "mode", info.Mode().Perm(), 0o600)
}

func TestDeadLetterHoldsTheMessageAsItsStageHadIt(t *testing.T) {
	t.Parallel()
	g := startGateway(t, nil, rig.Reply{Code: 400})
	g.post("/orders", `{"card":"4242","order":1}`)
	g.post("/orders", `{"card":"4242"}`)
	var got []string
	for _, e := range g.deadLetters() {
		got = append(got, e.Attributes.DLQ.Reason+" "+e.text())
	}
	equal(t, "dead letters", got, []string{`delivery {"card":"[redacted]","order":1}`, `schema {"card":"4242"}`})
}

const keepersSpec = `
version: 1
name: keepers
sources:
  - {name: hooks, type: http, listen: "127.0.0.1:0"}
  - {name: lines, type: stdin}
destinations:
  - {name: out, type: fault, fault: {fail: 100%, status: 400}, fallback: [other]}
  - {name: other, type: fault, fault: {fail: 100%, error: connect}, retry: {attempts: 1}}
  - {name: spare, type: http, url: "{{env.SPARE}}", transforms: [{template: changed}]}
routes: [{name: all, from: [hooks, lines], to: [out]}]
dead_letter: {type: http, url: "{{env.QUEUE}}", retry: {attempts: 2, backoff: 1ms}, fallback: [spare]}
server: {admin: {disabled: true}}
`

func TestSuccessIsReportedOnlyOnceSomeHopHasTheDeadLetter(t *testing.T) {
	t.Parallel()
	queue, spare := rig.NewSink(t, rig.Reply{Code: 500}), rig.NewSink(t)
	p := rig.Build(t, keepersSpec).Start(t, rig.Options{Env: rig.Env{"QUEUE": queue.URL, "SPARE": spare.URL}})
	answered(t, rig.Post(t, p.URL("hooks"), "1"), 202, "dead_lettered")
	equal(t, "sent to the queue", queue.Bodies(), []string{"1", "1"})
	equal(t, "sent to its fallback, without that one's transforms", spare.Bodies(), []string{"1"})

	spare.Script(rig.Reply{Code: 500})
	a := rig.Post(t, p.URL("hooks"), "2")
	answered(t, a, 503, "failed")
	equal(t, "Retry-After", a.Header.Get("Retry-After"), "5")
	equal(t, "exit status, since the caller was told", p.Stop().Status, 0)
}

func TestLineThatNothingKeepsIsReportedLost(t *testing.T) {
	t.Parallel()
	down := rig.NewSink(t, rig.Reply{Code: 500})
	p := rig.Build(t, keepersSpec).Start(t, rig.Options{Env: rig.Env{"QUEUE": down.URL, "SPARE": down.URL}, Stdin: "x\n"})
	p.AwaitLog("message lost")
	equal(t, "exit status", p.Stop().Status, 1)
}
