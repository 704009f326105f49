package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const operatedSpec = `version: 1
name: operated
sources: [{ name: in, type: http, listen: "127.0.0.1:0", path: /hooks/ }]
destinations: [{ name: ledger, type: http, url: "{{env.SINK}}", retry: { attempts: 1 } }]
dead_letter: { type: file, path: "{{env.DEAD}}" }
buffer: { type: disk, path: buffer.db }
server: { admin: { listen: "127.0.0.1:0", token: open-sesame } }
routes: [{ name: all, from: [in], to: [ledger] }]
`

func letter(id string, age time.Duration) string {
	return fmt.Sprintf(`{"id":%q,"source":"in","body_text":%[1]q,"attributes":{"dlq":{"at":%q,"route":"all","destination":"ledger",`+
		`"reason":"delivery","attempts":3,"error":"it\nbroke\u001b[2J"}}}`+"\r\n", id, time.Now().Add(-age).Format(time.RFC3339))
}

func operated(t *testing.T) (*project, *rig.Sink) {
	p, sink := newProject(t, operatedSpec), rig.NewSink(t)
	p.env = []string{"SINK=" + sink.URL, "DEAD=dead.jsonl"}
	p.write("dead.jsonl", "\ufeff"+letter("old", 48*time.Hour)+letter("new", time.Minute))
	return p, sink
}

// background starts hikyakuc with its output in a file, and waits until that holds ready.
func (p *project) background(file, ready string, args ...string) {
	p.Helper()
	out, err := os.Create(p.path(file))
	p.must(err)
	defer out.Close()
	cmd := p.command(hikyakuc, args...)
	cmd.Stdout, cmd.Stderr = out, out
	p.must(cmd.Start())
	p.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	p.await(file, ready)
}

func (p *project) await(file, text string) {
	p.Helper()
	testkit.Eventually(p, text+" in "+file, func() bool { return strings.Contains(p.read(file), text) })
}

func TestDeadLettersAreListedAndInspected(t *testing.T) {
	p, _ := operated(t)
	out, _ := p.run(0, hikyakuc, "dlq", "list")
	p.contains(out, "ID ", "\nold ", "\nnew ", "ledger", "it broke\ufffd[2J")
	if out, _ = p.run(0, hikyakuc, "dlq", "list", "--since", "1d", "--json"); !strings.HasPrefix(out, `{"id":"new"`) || len(rig.Lines(out)) != 1 {
		t.Errorf("listed %s", out)
	}
	out, _ = p.run(0, hikyakuc, "dlq", "inspect", "old")
	p.contains(out, `"body_text": "old"`)
	_, log := p.run(cli.ExitNo, hikyakuc, "dlq", "inspect", "absent")
	p.contains(log, `"absent"`)
	_, log = p.run(0, hikyakuc, "dlq", "list", "--path", "absent.jsonl")
	p.contains(log, "does not exist")

	p.write("torn.jsonl", "{torn\n"+letter("after", 0))
	out, log = p.run(cli.ExitNo, hikyakuc, "dlq", "list", "--path", "torn.jsonl")
	p.contains(out+log, "\nafter ", "torn.jsonl:1:")
}

func TestReplayOffline(t *testing.T) {
	p, sink := operated(t)
	p.run(0, hikyakuc, "dlq", "replay", "--dry-run")
	p.run(cli.ExitUsage, hikyakuc, "dlq", "replay", "--token", "open-sesame")
	_, log := p.run(cli.ExitUsage, hikyakuc, "dlq", "replay", "--to", "legder")
	p.contains(log, "choose from ledger")
	p.run(0, hikyakuc, "dlq", "replay", "--id", "new")
	sink.Script(rig.Reply{}, rig.Reply{Code: 400})
	out, log := p.run(cli.ExitNo, hikyakuc, "dlq", "replay")
	p.contains(out+log, "old  delivered", "new  dead_lettered", "delivered 1 of 2")
	if got := sink.Bodies(); !slices.Equal(got, []string{"new", "old", "new"}) || len(rig.Lines(p.read("dead.jsonl"))) != 3 {
		t.Errorf("sent %q, and left:\n%s", got, p.read("dead.jsonl"))
	}
	p.write("twice.jsonl", strings.Repeat(rig.Lines(p.read("dead.jsonl"))[2]+"\n", 2))
	_, log = p.run(0, hikyakuc, "dlq", "replay", "--dry-run", "--path", "twice.jsonl")
	p.contains(log, "1 dead letter\n")
}

func TestClientsOfARunningRelay(t *testing.T) {
	p, sink := operated(t)
	p.run(0, hikyakuc, "build", "-o", "relay") // so that the wait below is not for a cold build
	p.background("relay.log", "relay started", "run")
	addresses := regexp.MustCompile(`"address":"(.*?)"`).FindAllStringSubmatch(p.read("relay.log"), -1)
	source, admin := addresses[0][1], addresses[1][1]

	out, _ := p.run(0, hikyakuc, "dlq", "replay", "--admin", admin, "--json")
	p.contains(out, `{"line":2,"id":"new","status":"delivered"}`)
	p.contains(strings.Join(sink.Bodies(), " "), "old new")
	_, log := p.run(cli.ExitUsage, hikyakuc, "tail", "--admin", admin, "--source", "absent")
	p.contains(log, `no source "absent"`)
	_, log = p.run(cli.ExitUsage, hikyakuc, "events", "list", "--admin", admin)
	p.contains(log, "has no journal")

	laptop := rig.NewSink(t, rig.Reply{Code: 418})
	p.background("tail.log", "waiting", "tail", "--admin", admin)
	p.background("forward.log", "waiting", "forward", "--admin", admin, "--to", laptop.URL+"/dev", "--keep-path", "-H", "X-Dev: 1")
	const body = `{"b": "<\u00e9>", "a": 1.0}`
	rig.Post(t, "http://"+source+"/hooks/a%20b?x=1", body, "Idempotency-Key", "m1", "X-Signature", "abc")
	p.await("tail.log", "in m1 delivered to ledger")
	p.await("forward.log", "in m1 418")
	got := laptop.Requests()[0]
	if got.Target != "/dev/hooks/a%20b?x=1" || got.Body != body || got.Header.Get("X-Signature") != "abc" || got.Header.Get("X-Dev") != "1" {
		t.Errorf("forwarded %+v", got)
	}
}
