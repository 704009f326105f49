package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/pgtest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const replicaSpec = `version: 1
name: replicas
defaults: { timeout: 1m, retry: { attempts: 1 } }
journal: { url: "{{env.DATABASE}}", keep: 1d }
tables: [{ name: tenants, file: tenants.csv, key: tenant }]
sources: [{ name: in, type: http, listen: "127.0.0.1:0", id: "{{.json.id}}", ack: accepted }]
destinations:
  - { name: ledger, type: http, url: "{{env.LEDGER}}", per: { key: "{{.json.tenant}}", table: tenants } }
  - { name: spare, type: http, url: "{{env.SPARE}}", per: { key: "{{.json.tenant}}" } }
  - { name: picky, type: http, url: "{{env.SPARE}}", transforms: [jq: '.id + 1'] }
routes:
  - name: pay
    from: [in]
    filter: has(msg.json.tenant)
    router: { type: sticky, history: { key: "{{.json.id}}", ttl: 1h }, fallback: [{ type: static, to: [ledger] }] }
  - { name: sum, from: [in], filter: has(msg.json.sum), transforms: [jq: '.sum + 1'], to: [picky] }
server: { admin: { listen: "127.0.0.1:0" } }
`

// An operated replica is a relay, and the commands that are aimed at it.
type operatedReplica struct {
	*rig.Process
	p *project
}

// says runs a command, and checks its status and parts of its output.
func (r operatedReplica) says(status int, command string, parts ...string) string {
	r.p.Helper()
	out, log := r.p.run(status, hikyakuc, append(strings.Fields(command), "--admin", r.Admin())...)
	r.p.contains(out+log, parts...)
	return out
}

// shows waits until the entry with an id has n of a text.
func (r operatedReplica) shows(id string, n int, text string) {
	r.p.Helper()
	testkit.Eventually(r.p, fmt.Sprintf("%s to show %d of %s", id, n, text), func() bool {
		return rig.Get(r.p, r.Admin()+"/v1/events/"+id).Code == 200 && strings.Count(r.says(0, "events show "+id), text) == n
	})
}

func TestOperatingReplicasThatShareAJournal(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t).NewDatabase(t, "select 1")
	ledger, spare := rig.NewSink(t), rig.NewSink(t)
	p := &project{T: t, dir: t.TempDir()}
	p.write("replica.yaml", replicaSpec)
	p.run(0, hikyakuc, "build", "replica.yaml", "-o", "relay")
	var binary rig.Binary
	binary.Path = p.path("relay")
	start := func() operatedReplica {
		return operatedReplica{binary.Start(t, rig.Options{
			Env:   rig.Env{"DATABASE": db.URL, "LEDGER": ledger.URL, "SPARE": spare.URL},
			Files: map[string]string{"tenants.csv": "tenant\nacme\nglobex\n"},
		}), p}
	}
	r := start()
	post := func(body string) { rig.Post(t, r.URL("in"), body) }

	// A mistyped name, id or key is no success.
	for _, command := range []string{"events list", "events resend", "events discard"} {
		r.says(cli.ExitUsage, command+" --destination ledgr", `there is no destination "ledgr"; choose from ledger, picky, spare`)
	}
	r.says(cli.ExitUsage, "events list --route py", "choose from pay, sum")
	r.says(cli.ExitUsage, "events resend --id absent", `no entry with the id "absent"`)
	r.says(cli.ExitUsage, "pause ledger --key acm", `has no key "acm": table tenants`)
	r.says(0, "pause spare --key acm", "check its spelling")
	r.says(0, "resume spare", "spare was not paused", `still paused, until each is resumed with --key: "acm"`)
	r.says(0, "pause ledger")
	post(`{"id":"e1","tenant":"acme"}`)
	r.says(0, "pause ledger --key acme", "1 message waiting")
	r.says(0, "status", "ledger       acme  paused  1 ")
	r.shows("e1", 1, "its key is paused")
	r.says(0, "events resend --id e1", "0 matched", `e1 is accepted`, `hikyakuc resume ledger --key "acme"`)
	r.says(0, "resume ledger", "resumed ledger\n", `--key: "acme"`)
	r.says(0, "resume ledger --key acme")
	r.shows("e1", 1, "to ledger for acme: delivered")

	// A correction is resent once, and is shown while it waits.
	r.says(0, "pause spare")
	r.says(0, "history correct e1 --to spare --resend", "queued for spare")
	r.shows("e1", 1, "queued behind a pause")
	r.says(0, "resume spare")
	db.Exec("UPDATE journal_resends SET lease = 0 WHERE owner = 0") // which cuts its wait short
	r.shows("e1", 1, "to spare for acme: delivered")
	r.says(0, "history correct e1 --to spare --resend", "not resent to spare")

	// A resend that fails in a transform, of a route or of a destination, is an attempt.
	for id, sum := range map[string]string{"in-route": `"text"`, "in-destination": "1"} {
		post(fmt.Sprintf(`{"id":%q,"sum":%s}`, id, sum))
		r.shows(id, 2, "dead_lettered")
		r.says(0, "events resend --id "+id, "1 queued")
		r.shows(id, 1, "took 0ms: ")
		r.shows(id, 0, "resend ")
		r.shows(id, 1, "route pay: filtered")
	}
	r.AwaitLog(`"failed_at":"route sum"`)

	// Another replica leaves a claimed resend alone, and takes it over when its lease has run out.
	ledger.Script(rig.Reply{Code: 400}, rig.Never, rig.Reply{})
	post(`{"id":"e2","tenant":"globex"}`)
	r.shows("e2", 2, "dead_lettered")
	r.says(0, "events resend --destination ledger", "1 queued")
	ledger.Await(3)
	r.AwaitLog(`"error":"status 400","key":"globex"`)
	other := start()
	other.AwaitLog("pauses still hold")
	other.says(0, "events resend --destination ledger", "1 matched, 0 queued")
	r.Kill()
	other.shows("e2", 1, "resend to ledger for globex: queued")
	db.Exec("UPDATE journal_resends SET lease = 1")
	other.shows("e2", 1, "to ledger for globex: delivered")
	sent := ledger.Requests()
	if len(sent) != 4 || len(spare.Requests()) != 1 || sent[3].Header.Get("Idempotency-Key") != sent[1].Header.Get("Idempotency-Key") {
		t.Errorf("the ledger got %+v, and the spare %q", sent, spare.Bodies())
	}
}

func TestDeployAndDiffKnowTheJournal(t *testing.T) {
	p := newProject(t, pipeSpec+"journal: { path: /var/lib/relay/journal.db, keep: 7d, max_bytes: 10GiB }\n")
	out, _ := p.run(0, hikyakuc, "deploy", "--format", "kubernetes")
	p.contains(out, "kind: StatefulSet", `mountPath: "/var/lib/relay"`, "storage: 21Gi")
	_, log := p.run(cli.ExitUsage, hikyakuc, "dlq", "list")
	p.contains(log, "events list --open")

	p.write("shared.yaml", pipeSpec+"journal: { url: \"postgres://me:hunter2@db/relay\", keep: 7d }\n")
	out, _ = p.run(0, hikyakuc, "deploy", "shared.yaml", "--format", "kubernetes")
	p.contains(out, "kind: Deployment")
	out, _ = p.run(cli.ExitNo, hikyakuc, "diff", "hikyaku.yaml", "shared.yaml")
	p.contains(out, "- journal", "+ journal")
	if strings.Contains(out, "hunter2") {
		t.Errorf("the output has a credential:\n%s", out)
	}
}
