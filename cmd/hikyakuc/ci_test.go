//go:build linux

package main

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// The repository has one small relay, and a change to it that origin/main lacks.
func TestCIWalkthrough(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git", "git")
	p := &project{T: t, dir: t.TempDir()}
	host := p.registry()
	spec := strings.Replace(pipeSpec, "name: pipe", "name: orders\ndead_letter: { type: file, path: dead.jsonl }\ndefaults: { on_outage: wait }", 1)
	p.write("relays/orders/hikyaku.yaml", spec)
	p.write("relays/orders/hikyaku.test.yaml", "tests: [{ name: it passes, source: in, body: { id: 1 }, expect: { to: [out] } }]\n")
	p.write("relays/orders/samples.jsonl", `{"id": 1, "note": "gift"}`+"\n")
	p.run(0, "sh", "-ec", `git init -q; git add relays; git -c user.name=test -c user.email=test@example.com -c maintenance.auto=false commit -qm Start
		git update-ref refs/remotes/origin/main HEAD`)
	p.write("relays/orders/hikyaku.yaml", spec+"    transforms: [{ jq: '{id}' }]\n")
	p.run(0, hikyakuc, "generate", "./...")

	p.walk("guides/ci", "example.com", host)
	p.contains(p.read("relays/orders/junit.xml"), "it passes")
	p.contains(p.read("report.html"), "orders")
	p.contains(p.read("sbom.json"), "CycloneDX")
}
