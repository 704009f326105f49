package e2e

import (
	"bufio"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// plainSpec sets no key for safety.
const plainSpec = `
version: 1
name: plain
defaults: {retry: {backoff: 5ms, max_backoff: 50ms}}
sources:
  - {name: hooks, type: http, listen: &any "127.0.0.1:0", path: /hooks}
  - {name: early, type: http, listen: *any, path: /early, ack: accepted}
  - {name: cards, type: http, listen: *any, path: /cards}
destinations:
  - {name: out, type: http, url: "{{env.OUT}}"}
  - {name: masked, type: http, url: "{{env.OUT}}", transforms: [{redact: [$.pin]}]}
  - {name: pager, type: http, url: "{{env.PAGER}}"}
routes:
  - {name: all, from: [hooks, early], to: [out]}
  - name: cards
    from: [cards]
    transforms: [{redact: [$.card]}, {jq: '{card, pin, t: (.total|tonumber)}'}]
    to: [masked]
notify: [{on: [outage, recovered, dead_letter], to: [pager]}]
server: {admin: {listen: *any}}
`

func startPlain(t *testing.T, script ...rig.Reply) (p *rig.Process, out, pager *rig.Sink) {
	t.Parallel()
	out, pager = rig.NewSink(t, script...), rig.NewSink(t)
	return rig.Build(t, plainSpec).Start(t, rig.Options{Env: rig.Env{"OUT": out.URL, "PAGER": pager.URL}}), out, pager
}

func TestOutageLeavesAMessageWithItsCallerOrInMemory(t *testing.T) {
	p, out, pager := startPlain(t, rig.Reply{Code: 503})
	refused := rig.Post(t, p.URL("hooks")+"/hooks", "withdrawn")
	answered(t, refused, 503, "failed")
	equal(t, "has Retry-After", refused.Header.Get("Retry-After") != "", true)
	answered(t, rig.Post(t, p.URL("early")+"/early", "kept"), 202, "accepted")
	const age = `hikyaku_oldest_waiting_seconds{destination="out"}`
	testkit.Eventually(t, "the gauge to rise", func() bool { return p.Metrics()[age] > 0.2 })
	contains(t, "the first alert", pager.Await(1)[0].Body, `"event":"outage"`, `"destination":"out"`)

	before := len(out.Requests())
	out.Script(rig.Reply{})
	contains(t, "the second alert", pager.Await(2)[1].Body, `"event":"recovered"`)
	p.AwaitMetric(age, 0)
	answered(t, rig.Post(t, p.URL("hooks")+"/hooks", "later"), 200, "delivered")
	equal(t, "sent after the outage", slices.Compact(out.Bodies()[before:]), []string{"kept", "later"})
	r := p.Stop()
	contains(t, "the log", r.Stderr, "waiting for the destination to recover", `"since"`)
	equal(t, "dead letters", strings.Contains(r.Stderr, `"dlq"`), false)
}

func TestRedactedValuesStayHiddenWhicheverStepFails(t *testing.T) {
	p, _, pager := startPlain(t, rig.Reply{Code: 400, Body: "MARKER-echo"})
	tail := watch(t, p)
	var seen []string
	for _, total := range []string{`"n/a"`, `"5"`} {
		a := rig.Post(t, p.URL("cards")+"/cards", `{"card":"MARKER-card","pin":"MARKER-pin","total":`+total+`}`)
		answered(t, a, 202, "dead_lettered")
		seen = append(seen, a.Body, tail(), tail())
	}
	pager.Await(2)
	log := p.Stop().Stderr
	equal(t, "dead letters", strings.Count(log, `"redacted":true`), 2)
	for _, text := range slices.Concat(seen, pager.Bodies(), rig.Lines(log)) {
		if strings.Contains(text, "MARKER") {
			t.Errorf("a private value is in %s", text)
		}
	}
}

const scriptSpec = `
version: 1
name: script
defaults: {retry: {backoff: 5ms, max_backoff: 50ms}}
sources: [{name: in, type: file, path: "{{env.IN}}"}]
destinations: [{name: out, type: http, url: "{{env.OUT}}"}]
routes: [{name: all, from: [in], to: [out]}]
server: {admin: {disabled: true}}
`

func runScript(t *testing.T, path string, out *rig.Sink) rig.Result {
	return rig.Build(t, scriptSpec).Run(t, rig.Options{Env: rig.Env{"IN": path, "OUT": out.URL}})
}

func inputFile(t *testing.T, text string) string {
	path := t.TempDir() + "/in.jsonl"
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestScriptInAnOutageExitsZeroOnlyIfAllWasSent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies         []rig.Reply
		status, letters int
		log             string
	}{
		"an outage":    {append(slices.Repeat([]rig.Reply{{Code: 503}}, 20), rig.Reply{}), 0, 0, "has recovered"},
		"a refusal":    {[]rig.Reply{{Code: 401}}, 1, 0, "line 1 is the first that was not sent"},
		"bad messages": {[]rig.Reply{{Code: 400}}, 1, 3, "dead-lettered to stderr"},
	} {
		r := runScript(t, inputFile(t, numbered(3)), rig.NewSink(t, c.replies...))
		equal(t, name+": exit status and dead letters", []int{r.Status, strings.Count(r.Stderr, `"dlq"`)}, []int{c.status, c.letters})
		contains(t, name+": the log", r.Stderr, c.log)
	}
}

func TestLineOfAFileKeepsItsKey(t *testing.T) {
	t.Parallel()
	keys := func(path string) (all []string) {
		out := rig.NewSink(t)
		runScript(t, path, out)
		for _, r := range out.Requests() {
			all = append(all, r.Header.Get("Idempotency-Key"))
		}
		return slices.Compact(sorted(all))
	}
	path := inputFile(t, "a\nsame\nsame\n")
	first := keys(path)
	equal(t, "distinct keys", len(first), 3)
	equal(t, "keys when it is read again", keys(path), first)
	fresh := func(keys []string) int {
		return len(slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(first, key) }))
	}
	equal(t, "new keys in a copy", fresh(keys(inputFile(t, "a\nsame\nsame\n"))), 3)
	testkit.Must(t, os.WriteFile(path, []byte("b\nsame\nsame\n"), 0o600))
	equal(t, "new keys after one line has changed", fresh(keys(path)), 1)
}

const identitySpec = `
version: 1
name: identity
egress: {allow: [127.0.0.1]}
defaults: {retry: {attempts: 1}}
sources: [{name: in, type: http, listen: &any "127.0.0.1:0", id: "{{.json.id}}"}]
destinations:
  - {name: a, type: http, url: "{{env.OUT}}/a"}
  - {name: twin, type: http, url: "{{env.OUT}}/{{.json.twin}}"}
  - {name: b, type: http, url: "{{env.OUT}}/b"}
  - {name: archive, type: file, path: archive.jsonl, format: body}
routes:
  - {name: one, from: [in], to: [a, b, archive]}
  - {name: two, from: [in], filter: has(msg.json.two), transforms: [{jq: '{k: 2}'}], to: [a]}
  - {name: three, from: [in], filter: has(msg.json.twin), to: [twin]}
dead_letter: {type: file, path: dead.jsonl}
server: {admin: {listen: *any}}
`

func TestDeliveriesToOneReceiverHaveTheirOwnKeys(t *testing.T) {
	t.Parallel()
	out := rig.NewSink(t)
	p := rig.Build(t, identitySpec).Start(t, rig.Options{Env: rig.Env{"OUT": out.URL}})
	// keys returns the path and the key of each request that posting a body causes.
	keys := func(url, body string) (all []string) {
		before := len(out.Requests())
		rig.Post(t, url, body)
		for _, r := range out.Requests()[before:] {
			all = append(all, r.Target+" "+r.Header.Get("Idempotency-Key"))
		}
		return sorted(all)
	}
	in := p.URL("in")
	equal(t, "alone at each receiver", keys(in, `{"id":"m","twin":"c"}`), []string{"/a m", "/b m", "/c m"})
	// Receivers remember these, so no release may change them.
	const one, two, three = "/a m-bf62245cb7ab429c", "/a m-8e4cff9cc9d388ba", "/a m-a8dbdc7762521cad"
	equal(t, "two destinations with one address", keys(in, `{"id":"m","twin":"a"}`), sorted([]string{one, three, "/b m"}))
	twoRoutes := sorted([]string{one, two, "/b m"})
	out.Script(rig.Reply{Code: 400})
	equal(t, "two routes", keys(in, `{"id":"m","two":1}`), twoRoutes)
	out.Script(rig.Reply{})
	equal(t, "their dead letters, replayed", keys(p.Admin()+"/v1/dlq/replay", p.Read("dead.jsonl")), twoRoutes)

	for _, body := range []string{"{\n  \"id\": \"\"\n}", `{"id":"` + strings.Repeat("x", 257) + `"}`} {
		equal(t, "length of the usual id", len(answered(t, rig.Post(t, in, body), 200, "delivered")), 26)
	}
	equal(t, "a body of three lines in a file", rig.Lines(p.Read("archive.jsonl"))[3], `{"id":""}`)
	equal(t, "the id that a caller is told", answered(t, rig.Post(t, in, `{"id":"evt_1"}`), 200, "delivered"), "evt_1")
	info, err := os.Stat(p.Path("archive.jsonl"))
	testkit.Must(t, err)
	equal(t, "what others may do with the file", info.Mode().Perm()&0o007, 0)
}

const unusedFallbackSpec = `
version: 1
name: unused-fallback
sources: [{name: in, type: stdin}]
destinations:
  - {name: out, type: http, url: "{{env.OUT}}", fallback: [spill]}
  - {name: spill, type: file, path: spill.jsonl}
routes: [{name: all, from: [in], transforms: [{enrich: {url: "{{env.PEER}}", into: more, timeout: 1m}}], to: [out]}]
server: {admin: {disabled: true}}
`

func TestUnusedStreamMakesNoRouteSerial(t *testing.T) {
	t.Parallel()
	held, open := gate()
	held.Body = "{}"
	peer, out := rig.NewSink(t, held), rig.NewSink(t)
	rig.Build(t, unusedFallbackSpec).Start(t, rig.Options{Env: rig.Env{"OUT": out.URL, "PEER": peer.URL}}).Stdin.Write([]byte(numbered(30))) //nolint:errcheck // the peer shows it
	peer.Await(30)
	open()
	out.Await(30)
}

// watch returns a function that gives the next event of a relay's tail.
func watch(t *testing.T, p *rig.Process) (next func() string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.Admin()+"/v1/tail", nil)
	testkit.Must(t, err)
	response, err := (&http.Client{Timeout: rig.Patience}).Do(request) //nolint:bodyclose // the test's context closes it
	testkit.Must(t, err)
	lines := bufio.NewScanner(response.Body)
	return func() string {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), "data:") {
				return lines.Text()
			}
		}
		t.Fatal("the tail ended: ", lines.Err())
		return ""
	}
}

func TestRouteWaitsOutAnOutageOfItsService(t *testing.T) {
	t.Parallel()
	peer := rig.NewSink(t, append(slices.Repeat([]rig.Reply{{Code: 503}}, 4), rig.Reply{Body: "{}"})...)
	out := rig.NewSink(t)
	r := rig.Build(t, unusedFallbackSpec).Run(t, rig.Options{Env: rig.Env{"OUT": out.URL, "PEER": peer.URL}, Stdin: numbered(3)})
	equal(t, "exit status and deliveries", []int{r.Status, len(out.Requests())}, []int{0, 3})
}
