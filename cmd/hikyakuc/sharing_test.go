package main

import (
	"strings"
	"testing"
)

// newMonorepo returns a project with the files that docs/guides/monorepo.md shows.
func newMonorepo(t *testing.T) *project {
	p := &project{T: t, dir: t.TempDir()}
	p.write("go.mod", "module example.com/team\n")
	for _, block := range codeBlock.FindAllStringSubmatch(pages(t)["../../docs/guides/monorepo.md"], -1) {
		if strings.HasSuffix(block[1], " file") {
			p.write(strings.Fields(block[2])[1], block[2])
		}
	}
	return p
}

func TestSharedFilesAreMergedAndBlamed(t *testing.T) {
	t.Parallel()
	p := newMonorepo(t)
	out, _ := p.run(0, hikyakuc, "explain", "--resolved", "relays/orders/staging.yaml")
	p.contains(out, "ledger.staging.example.com", "attempts: 8", "(.amount | cents)")

	p.write("relays/shared/money.jq", "def cents: rond;")
	out, said := p.run(2, hikyakuc, "validate", "./...")
	p.contains(out+said, "relays/shared/money.jq:1:12: error", "imported from relays/orders/order.jq:2:1", "quotes is valid", "2 of 3 specs did not pass")
}

func TestDeployNamesTheNamespaceInEveryObject(t *testing.T) {
	t.Parallel()
	p := newMonorepo(t)
	out, _ := p.run(0, hikyakuc, "deploy", "relays/orders/hikyaku.yaml", "--namespace", "payments")
	if objects := strings.Count(out, "\nkind: "); objects == 0 || objects != strings.Count(out, `namespace: "payments"`) {
		t.Error(out)
	}
	p.contains(out, "limits: {memory: 576Mi}", `prometheus.io/scrape: "true"`)
	p.run(2, hikyakuc, "deploy", "relays/orders/hikyaku.yaml", "--namespace", "a\nb")
}

func TestGoldenFilesShowAChangeToAModule(t *testing.T) {
	t.Parallel()
	p := newMonorepo(t)
	p.write("relays/orders/hikyaku.test.yaml", "tests: [{name: paid, source: hooks, body: {id: 8, amount: 2.5}, expect: {golden: golden/paid.txt}}]")
	out, _ := p.run(1, hikyakuc, "test", "relays/orders/...")
	p.contains(out, "hikyakuc test --update writes it")
	p.run(0, hikyakuc, "test", "relays/orders/...", "--update")
	golden := p.read("relays/orders/golden/paid.txt")
	p.contains(golden, "status: delivered\n", "== ledger\n", `  "cents": 250,`)

	p.write("relays/orders/golden/paid.txt", "\ufeff"+strings.ReplaceAll(golden, "\n", "\r\n"))
	p.run(0, hikyakuc, "test", "relays/orders/...")

	p.write("relays/shared/money.jq", "def cents: . * 10;")
	out, _ = p.run(1, hikyakuc, "test", "relays/orders/...")
	p.contains(out, `"cents": 250,`, `"cents": 25,`)
}

func TestARelayWithAnAdminAPIEndsCleanlyInItsTimeZone(t *testing.T) {
	t.Parallel()
	p := newProject(t, `version: 1
name: clock
server: {admin: {listen: "127.0.0.1:0"}}
observability: {metrics: {prometheus: false}}
sources: [{name: in, type: stdin}]
destinations: [{name: out, type: stdout, format: body}]
routes: [{name: all, from: [in], transforms: [{jq: '{at: strflocaltime("%H %Z")}'}], to: [out]}]
`)
	p.run(0, hikyakuc, "build", "-o", "relay")
	if !strings.Contains(p.read("relay"), "Asia/Tokyo") {
		t.Error("the relay lacks the zone data")
	}
	for range 50 { // the listener and its server close in a race
		cmd := p.command(p.path("relay"))
		cmd.Env, cmd.Stdin = append(cmd.Environ(), "TZ=Asia/Tokyo"), strings.NewReader("0\n")
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Contains(string(out), "ERROR") || !strings.Contains(string(out), `{"at":"09 JST"}`) {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}
