package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const (
	perSpec = `
version: 1
name: per
defaults: {timeout: 1m, retry: {attempts: 2, backoff: 1ms, max_backoff: 20ms}}
tables: [{name: endpoints, file: "{{env.DIR}}/endpoints.csv", key: tenant}]
sources:
  - {name: in, type: http, listen: "127.0.0.1:0", ack: accepted, ordering: {key: "{{.json.tenant}}{{.json.line}}"}}
destinations:
  - name: customers
    type: http
    per: {key: "{{.json.tenant}}", table: endpoints, concurrency: 2}
    url: "{{.row.url}}"
    sign: {scheme: standard, secret: "{{.row.secret}}", previous_secret: "{{.row.old}}"}
    concurrency: 8
    on_outage: wait
routes: [{name: all, from: [in], to: [customers]}]
egress: {allow_private: true}
dead_letter: {type: file, path: "{{env.DIR}}/dead.jsonl"}
server: {admin: {listen: "127.0.0.1:0"}}
`
	perOnDisk = perSpec + `buffer: {type: disk, path: "{{env.DIR}}/buffer"}` + "\n"
	newKey    = "whsec_bmV3LWtleS1vZi1hLWN1c3RvbWVy"
	oldKey    = "whsec_b2xkLWtleS1vZi1hLWN1c3RvbWVy"
)

type customers struct {
	*rig.Process
	t         *testing.T
	spec, dir string
}

// startCustomers takes pairs of a tenant and its URL.
func startCustomers(t *testing.T, spec string, urls ...string) *customers {
	t.Parallel()
	c := &customers{t: t, spec: spec, dir: t.TempDir()}
	c.list(urls...)
	c.start()
	return c
}

func (c *customers) start() {
	c.Process = rig.Build(c.t, c.spec).Start(c.t, rig.Options{Env: rig.Env{"DIR": c.dir}})
}

func (c *customers) list(urls ...string) {
	text := "tenant,url,secret,old\n"
	for pair := range slices.Chunk(urls, 2) {
		text += strings.Join([]string{pair[0], pair[1], newKey, oldKey}, ",") + "\n"
	}
	testkit.Must(c.t, os.WriteFile(c.dir+"/endpoints.csv", []byte(text), 0o600))
}

// send returns the bodies. They keep their order if inOrder is set.
func (c *customers) send(tenant string, n int, inOrder bool) (bodies []string) {
	for i := range n {
		line := i
		if inOrder {
			line = 0
		}
		bodies = append(bodies, fmt.Sprintf(`{"tenant":%q,"line":%d,"n":%d}`, tenant, line, i))
		answered(c.t, rig.Post(c.t, c.URL("in"), bodies[i]), 202, "accepted")
	}
	return bodies
}

func (c *customers) operate(path string) {
	equal(c.t, path, rig.Post(c.t, c.Admin()+path, "").Code, 200)
}

func (c *customers) awaitState(part string) {
	testkit.Eventually(c.t, part, func() bool { return strings.Contains(rig.Get(c.t, c.Admin()+"/v1/destinations").Body, part) })
}

func (c *customers) deadLetters() string {
	text, _ := os.ReadFile(c.dir + "/dead.jsonl") // there may be none
	return string(text)
}

func TestCustomersWhoHangOrFailDelayNoOther(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{"memory": perSpec, "disk": perOnDisk} {
		t.Run(name, func(t *testing.T) {
			good, hangs, fails := rig.NewSink(t), rig.NewSink(t, rig.Never), rig.NewSink(t, rig.Reply{Code: 503})
			c := startCustomers(t, spec, "good", good.URL, "h1", hangs.URL, "h2", hangs.URL, "h3", hangs.URL, "fails", fails.URL)
			for _, tenant := range []string{"h1", "h2", "h3"} {
				c.send(tenant, 30, false)
			}
			owed := c.send("fails", 60, true)
			want := c.send("good", 40, false)
			good.Await(len(want))
			equal(t, "the healthy customer's", sorted(good.Bodies()), sorted(want))
			equal(t, "requests that hang", len(hangs.Await(3)), 3)
			c.awaitState(`{"key":"fails","state":"failing"`)

			mended := rig.NewSink(t)
			c.list("good", good.URL, "fails", mended.URL, "h1", hangs.URL, "h2", hangs.URL, "h3", hangs.URL)
			c.operate("/reload")
			mended.Await(len(owed))
			equal(t, "the backlog, at the corrected URL", mended.Bodies(), owed)
			equal(t, "dead letters", c.deadLetters(), "")
			c.Kill()
		})
	}
}

func TestEitherKeyVerifiesWhileOneIsRolled(t *testing.T) {
	sink := rig.NewSink(t)
	c := startCustomers(t, perSpec, "acme", sink.URL)
	c.send("acme", 1, false)
	request := sink.Await(1)[0]
	for key, want := range map[string]bool{newKey: true, oldKey: true, "whsec_YW5vdGhlcg==": false} {
		verifier, err := standardwebhooks.NewWebhook(key)
		testkit.Must(t, err)
		equal(t, key, verifier.Verify([]byte(request.Body), request.Header) == nil, want)
	}
}

func TestARowReachesNoLetterOrLog(t *testing.T) {
	sink := rig.NewSink(t, rig.Reply{Code: http.StatusBadRequest})
	c := startCustomers(t, perOnDisk, "acme", sink.URL+"/private-token", "typo", "htp:/private-token")
	for _, tenant := range []string{"acme", "typo", "stranger"} {
		c.send(tenant, 1, false)
	}
	testkit.Eventually(t, "three dead letters", func() bool { return strings.Count(c.deadLetters(), "\n") == 3 })
	contains(t, "dead letters", c.deadLetters(), "status 400", "no row has the key")
	if all := c.deadLetters() + c.Log(); strings.Contains(all, "private-token") || strings.Contains(all, newKey[6:]) {
		t.Errorf("a row is quoted:\n%s", all)
	}
}

func TestAPauseKeepsOrderThroughRestarts(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"", "?key=acme"} {
		t.Run(key, func(t *testing.T) {
			acme, other := rig.NewSink(t), rig.NewSink(t)
			c := startCustomers(t, perOnDisk, "acme", acme.URL, "other", other.URL)
			c.operate("/v1/destinations/customers/pause" + key)
			want := c.send("acme", 50, true)
			c.Kill()
			c.start()
			want = append(want, c.send("acme", 5, true)...)
			c.send("other", 1, false)
			if key != "" {
				other.Await(1)
			}
			c.awaitState(`"state":"paused","backlog":5`)
			equal(t, "exit status", c.Stop().Status, 0)
			c.start()
			equal(t, "sent in the pause", len(acme.Requests()), 0)
			c.operate("/v1/destinations/customers/resume" + key)
			other.Await(1)
			// The kill may repeat a message, but not behind a later one.
			testkit.Eventually(t, "the backlog", func() bool { return len(slices.Compact(acme.Bodies())) >= len(want) })
			equal(t, "sent after it", slices.Compact(acme.Bodies()), want)
		})
	}
}

func TestAnAnswerOf410PausesItsKey(t *testing.T) {
	sink := rig.NewSink(t, rig.Reply{Code: http.StatusGone}, rig.Reply{})
	c := startCustomers(t, perSpec, "acme", sink.URL)
	want := c.send("acme", 3, true)
	c.awaitState(`{"key":"acme","state":"paused"`)
	equal(t, "requests", len(sink.Requests()), 1)
	c.operate("/v1/destinations/customers/resume?key=acme")
	sink.Await(4)
	equal(t, "sent after it", sink.Bodies()[1:], want)
}

func TestTheTimeOfAPauseIsNoPartOfADeadline(t *testing.T) {
	sink := rig.NewSink(t, rig.Reply{Code: http.StatusGone}, rig.Reply{})
	c := startCustomers(t, strings.Replace(perSpec, "timeout: 1m", "timeout: 2s, deadline: 3s", 1), "acme", sink.URL)
	c.send("acme", 1, true)
	c.awaitState(`{"key":"acme","state":"paused"`)
	time.Sleep(3 * time.Second)
	c.operate("/v1/destinations/customers/resume?key=acme")
	sink.Await(2)
	equal(t, "dead letters", c.deadLetters(), "")
}

func TestARowReachesNoJournal(t *testing.T) {
	sink := rig.NewSink(t)
	sink.Script(rig.Reply{Code: http.StatusBadRequest, Body: "nothing is at " + sink.URL + "/private-token"})
	spec := strings.Replace(perSpec, "ack: accepted", `ack: accepted, id: "{{.json.tenant}}"`, 1) + `journal: {path: "{{env.DIR}}/journal.db", keep: 1d}`
	c := startCustomers(t, spec, "acme", sink.URL+"/private-token")
	c.send("acme", 1, false)
	var entry string
	testkit.Eventually(t, "the attempt", func() bool {
		entry = rig.Get(t, c.Admin()+"/v1/events/acme").Body
		return strings.Contains(entry, `"answer":"nothing is at`)
	})
	if strings.Contains(entry, "private-token") {
		t.Errorf("a row is quoted: %s", entry)
	}
}

func TestACallerIsToldOfAPause(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"ADMIN": "127.0.0.1:0"})
	operate := func(path string) int { return rig.Post(t, g.Admin()+"/v1/destinations/"+path, "").Code }
	equal(t, "statuses", []int{operate("main/pause"), operate("absent/pause"), operate("main/pause?key=a"), operate("second/pause")}, []int{200, 404, 400, 200})
	a := g.post("/main", "1")
	equal(t, "status", a.Code, 503)
	contains(t, "answer", a.Body, "paused")
	equal(t, "sent or dead-lettered", len(g.main.Requests())+len(g.deadLetters()), 0)

	g.main.Script(rig.Reply{Code: 400})
	answered(t, g.post("/chain", `{"order":1}`), 202, "dead_lettered")
	equal(t, "sent to a paused fallback", len(g.side.Requests()), 0)

	g.main.Script(rig.Reply{})
	operate("main/resume")
	answered(t, g.post("/main", "2"), 200, "delivered")
}
