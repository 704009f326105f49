package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const splitSpec = `
version: 1
name: splits
defaults: {retry: {attempts: 1, backoff: 1ms, max_backoff: 20ms}}
sources:
  - {name: lines, type: stdin}
  - {name: events, type: http, listen: "127.0.0.1:0", path: /events, ack: "{{env.ACK}}"}
  - {name: ndjson, type: http, listen: "127.0.0.1:0", path: /ndjson}
  - {name: sheet, type: http, listen: "127.0.0.1:0", path: /sheet}
  - {name: orders, type: http, listen: "127.0.0.1:0", path: /orders}
  - {name: looked-up, type: http, listen: "127.0.0.1:0", path: /looked-up, ordering: {key: all}}
destinations:
  - {name: print, type: stdout, format: body}
  - {name: api, type: http, url: "{{env.API}}", on_outage: wait}
  - name: items
    type: http
    url: "{{env.API}}"
    transforms:
      - attributes: {set: {order: "{{.json.order}}"}}
      - split: ".items[]"
      - jq: '{item: ., order: $msg.attributes.order}'
routes:
  - {name: lines, from: [lines], transforms: [{split: ".[]"}, {filter: msg.json.n >= 0}], to: [print]}
  - name: events
    from: [events]
    transforms:
      - split: ".[]"
      - filter: msg.json.n >= 0
      - validate: {schema: {properties: {n: {maximum: 99999}}}}
    to: [api]
  - {name: ndjson, from: [ndjson], transforms: [{split: lines}, {split: ".[]"}], to: [print]}
  - {name: sheet, from: [sheet], transforms: [{split: csv, csv: {skip_rows: 1}}], to: [print]}
  - {name: orders, from: [orders], to: [items, print]}
  - name: looked-up
    from: [looked-up]
    transforms:
      - split: ".[]"
      - enrich: {url: "{{env.API}}", method: POST, body: '{"ask":"{{.json.n}}"}', into: answer}
    to: [print]
dead_letter: {type: file, path: dead.jsonl}
server: {admin: {listen: "127.0.0.1:0"}}
`

func startSplits(t *testing.T, spec string, api *rig.Sink, stdin string) *rig.Process {
	ack := "delivered"
	if spec != splitSpec {
		ack = "accepted"
	}
	return rig.Build(t, spec).Start(t, rig.Options{Env: rig.Env{"API": api.URL, "ACK": ack}, Stdin: stdin})
}

// array returns the lines of numbered as one JSON array.
func array(lines []string) string { return "[" + strings.Join(lines, ",") + "]" }

func idempotencyKeys(requests []rig.Request) (keys []string) {
	for _, r := range requests {
		keys = append(keys, r.Header.Get("Idempotency-Key"))
	}
	return sorted(keys)
}

func TestPartsKeepTheOrderOfTheirLines(t *testing.T) {
	t.Parallel()
	want, input := rig.Lines(numbered(30_000)), "[]\n[{\"n\":-1}]\n"
	for rest, i := want, 0; len(rest) > 0; i++ {
		size := min([]int{3, 256, 257, 1, 12_000, 40}[i%6], len(rest))
		input, rest = input+array(rest[:size])+"\n", rest[size:]
	}
	for _, buffer := range []string{"", "buffer: {type: disk, path: buffer}\n"} {
		p := startSplits(t, splitSpec+buffer, rig.NewSink(t), input)
		if !slices.Equal(p.AwaitOutput(len(want)), want) {
			t.Errorf("with %q, the parts are out of order", buffer)
		}
		p.AwaitMetric(`hikyaku_messages_acked_total{source="lines",status="filtered"}`, 2)
	}
}

func TestOneBadPartFailsAloneAndIsReplayedAlone(t *testing.T) {
	t.Parallel()
	for _, n := range []int{3, 600} {
		api := rig.NewSink(t)
		p := startSplits(t, splitSpec, api, "")
		events := rig.Lines(numbered(n))
		events[1] = `{"n":100000}`
		id := answered(t, rig.Post(t, p.URL("events")+"/events", array(events), "Idempotency-Key", "k"), 202, "dead_lettered")
		equal(t, "delivered by the time of the answer", sorted(api.Bodies()), sorted(slices.Delete(events, 1, 2)))
		keys := idempotencyKeys(api.Requests())
		equal(t, "keys", []any{keys[0], len(slices.Compact(keys))}, []any{"k-0", n - 1})
		letter := only(t, envelopes(t, p.Read("dead.jsonl")))
		equal(t, "dead letter", []string{letter.ID, letter.text(), letter.Attributes.DLQ.Route}, []string{id + "-1", `{"n":100000}`, "events"})

		rig.Post(t, p.Admin()+"/v1/dlq/replay", strings.Replace(p.Read("dead.jsonl"), `{"n":100000}`, `{"n":1}`, 1))
		replayed := api.Await(n)[n-1]
		equal(t, "replayed", []string{replayed.Body, replayed.Header.Get("Idempotency-Key")}, []string{`{"n":1}`, "k-1"})
	}
}

func TestACallerRepeatsAMessageWhosePartsMeetAnOutage(t *testing.T) {
	t.Parallel()
	for _, n := range []int{3, 600} {
		p := startSplits(t, splitSpec, rig.NewSink(t, rig.Reply{Code: 503}), "")
		equal(t, "status", rig.Post(t, p.URL("events")+"/events", array(rig.Lines(numbered(n)))).Code, 503)
		equal(t, "dead letters", p.Read("dead.jsonl"), "")
	}
}

func TestAcceptedPartsSurviveACrash(t *testing.T) {
	t.Parallel()
	spec := splitSpec + "buffer: {type: disk, path: \"{{env.BUFFER}}\"}\n"
	api := rig.NewSink(t, rig.Reply{}, rig.Reply{}, rig.Never)
	options := rig.Options{Env: rig.Env{"API": api.URL, "ACK": "accepted", "BUFFER": t.TempDir() + "/buffer"}}
	p, events := rig.Build(t, spec).Start(t, options), rig.Lines(numbered(703))
	answered(t, rig.Post(t, p.URL("events")+"/events", array(events[:700]), "Idempotency-Key", "many"), 202, "accepted")
	answered(t, rig.Post(t, p.URL("events")+"/events", array(events[700:]), "Idempotency-Key", "few"), 202, "accepted")
	api.Await(3)
	p.Kill()
	before := len(api.Requests())
	api.Script(rig.Reply{})
	rig.Build(t, spec).Start(t, options)
	testkit.Eventually(t, "every part is answered", func() bool {
		all := api.Requests()
		return len(slices.Compact(idempotencyKeys(slices.Concat(all[:2], all[before:])))) == len(events)
	})
}

func TestSplitFormats(t *testing.T) {
	t.Parallel()
	api := rig.NewSink(t, rig.Reply{Body: `true`})
	p := startSplits(t, splitSpec, api, "")
	printed := 0
	// post returns the n lines that a request has printed.
	post := func(source, body string, code int, status string, n int) []string {
		answered(t, rig.Post(t, p.URL(source)+"/"+source, body), code, status)
		printed += n
		return p.AwaitOutput(printed)[printed-n:]
	}
	equal(t, "lines, split again", sorted(post("ndjson", "\ufeff[1,2]\r\n\n[3]", 200, "delivered", 3)), []string{"1", "2", "3"})
	equal(t, "no part", post("ndjson", "[]\n", 200, "filtered", 0), []string{})

	sheet := "Sales\r\nname;note\r\nA;\"two\nlines\"\r\nB;\"1\n1\";2\r\nC;\r\n"
	equal(t, "records", sorted(post("sheet", sheet, 202, "dead_lettered", 2)), []string{`{"name":"A","note":"two\nlines"}`, `{"name":"C","note":""}`})
	letter := only(t, envelopes(t, p.Read("dead.jsonl")))
	contains(t, "the bad record", letter.text()+letter.Attributes.DLQ.Error, "B;\"1\n1\";2", "line 5")
	contains(t, "its replay", rig.Post(t, p.Admin()+"/v1/dlq/replay", p.Read("dead.jsonl")).Body, "could not be read")

	order := `{"items":["a","b"],"order":7}`
	equal(t, "the other destination", post("orders", order, 200, "delivered", 1), []string{order})
	equal(t, "items", sorted(api.Bodies()), []string{`{"item":"a","order":"7"}`, `{"item":"b","order":"7"}`})

	var want []string
	for i := range 300 {
		want = append(want, fmt.Sprintf(`{"answer":true,"n":%d}`, i))
	}
	equal(t, "parts that wait for a step, in order", post("looked-up", array(rig.Lines(numbered(300))), 200, "delivered", 300), want)
	equal(t, "what enrich sent", api.Bodies()[2], `{"ask":"0"}`)
}
