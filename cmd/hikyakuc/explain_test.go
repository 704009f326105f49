package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// markupSpec has text that would be markup in each kind of report.
const markupSpec = pipeSpec + `    filter: 'msg.json.a != "</svg></title><img src=x id=injected>\"]; x -> y"'
buffer: { type: disk, path: "/var/my 100% $relay/buffer.db" }
`

func TestExplainWeighsEachModule(t *testing.T) {
	p := newProject(t, markupSpec)
	stdout, _ := p.run(0, hikyakuc, "explain", "--json")
	var report struct {
		Size    int64
		Modules []struct {
			Path, At string
			Bytes    int64
		}
	}
	p.must(json.Unmarshal([]byte(stdout), &report))
	p.run(0, hikyakuc, "build", "--platform", "linux/"+runtime.GOARCH)
	total, found := int64(0), false
	for _, m := range report.Modules {
		total += m.Bytes
		found = found || m.Path == "go.etcd.io/bbolt" && m.At == "hikyaku.yaml:11:11" && m.Bytes > 50e3 && m.Bytes < 1e6
	}
	if size := int64(len(p.read("relay"))); total != size || report.Size != size || !found {
		t.Errorf("the relay has %d bytes, and the report says %+v", size, report)
	}
}

func TestReportPageInABrowser(t *testing.T) {
	chromium := testkit.Need(t, "chromium", "chromium")
	p := newProject(t, markupSpec)
	page, _ := p.run(0, hikyakuc, "explain", "--html", "--no-build")
	p.write("report.html", page)
	dom, _ := p.run(0, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir="+p.path("profile"),
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", "file://"+p.path("report.html"))
	p.contains(dom, `<g class="source">`, `<g class="dead_letter">`, "A crash can lose", "/var/my 100% $relay/buffer.db", "&lt;img src=x id=injected&gt;")
	if loads := regexp.MustCompile(`<(img|script|link|iframe)|url\([^#]`).FindString(dom); loads != "" {
		t.Errorf("the page has %s", loads)
	}
}

func TestGraphFormats(t *testing.T) {
	p := newProject(t, markupSpec)
	p.run(0, hikyakuc, "graph", "--out", "relay.svg", "--dead-letter")
	var svg struct {
		Nodes []struct {
			Title string `xml:"title"`
		} `xml:"g"`
	}
	p.must(xml.Unmarshal([]byte(p.read("relay.svg")), &svg))
	if len(svg.Nodes) != 4 {
		t.Fatalf("the drawing has %+v", svg)
	}
	p.contains(svg.Nodes[1].Title, "</svg>")
	stdout, _ := p.run(0, hikyakuc, "graph", "--format", "json")
	var graph struct{ Nodes, Edges []json.RawMessage }
	p.must(json.Unmarshal([]byte(stdout), &graph))
	if len(graph.Nodes) != 3 || len(graph.Edges) != 2 {
		t.Errorf("got %s", stdout)
	}
	p.run(cli.ExitUsage, hikyakuc, "graph", "--format", "jpeg")
	p.env = []string{"PATH="}
	_, stderr := p.run(cli.ExitInfrastructure, hikyakuc, "graph", "--format", "png")
	p.contains(stderr, "Graphviz")
	p.env = nil
	testkit.Need(t, "dot", "graphviz")
	png, _ := p.run(0, hikyakuc, "graph", "--format", "png")
	p.contains(png[:4], "PNG")
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze := testkit.Need(t, "systemd-analyze", "systemd")
	p := newProject(t, markupSpec)
	p.write("my 100% relay", "")
	unit, _ := p.run(0, hikyakuc, "deploy", "--format", "systemd", "--binary", p.path("my 100% relay"))
	p.must(os.WriteFile(p.path("pipe.service"), []byte(unit), 0o644))
	if stdout, stderr := p.run(0, analyze, "verify", "./pipe.service"); strings.Contains(stdout+stderr, "pipe.service") {
		t.Errorf("%s%s\n%s", stdout, stderr, unit)
	}
}

func TestLintFailsOnlyIfStrict(t *testing.T) {
	p := newProject(t, pipeSpec)
	_, stderr := p.run(0, hikyakuc, "lint")
	p.contains(stderr, "hikyaku.yaml:2:7: warning: dead letters go to stderr")
	p.run(cli.ExitNo, hikyakuc, "lint", "--strict")
	p.write("hikyaku.yaml", pipeSpec+"dead_letter: { type: file, path: dead.jsonl }\n")
	p.run(0, hikyakuc, "lint", "--strict")
}

func TestLintOfAnAIRouter(t *testing.T) {
	const spec = `version: 1
name: triage
sources: [{ name: in, type: stdin }]
destinations: [{ name: billing, type: stdout }, { name: tech, type: stderr }]
routes:
  - name: triage
    from: [in]
    router:
      type: ai
      model: llmfake-decisions/clef
      candidates: [{ name: billing, description: Invoices }, { name: tech, description: Errors }]
      min_confidence: 0.6
      history: { key: "{{.json.customer}}", ttl: 7d }
`
	const unsure, forgetful = "when the model is unsure", "kept in memory"
	p := newProject(t, spec)
	_, stderr := p.run(0, hikyakuc, "lint")
	p.contains(stderr, unsure, forgetful)
	p.write("hikyaku.yaml", spec+"      fallback: [{ type: static, to: [tech] }]\nstores: [{ name: shared, type: redis, addr: '127.0.0.1:6379' }]\n")
	if _, stderr = p.run(0, hikyakuc, "lint"); strings.Contains(stderr, unsure) || strings.Contains(stderr, forgetful) {
		t.Error(stderr)
	}
}

const twoRoutesSpec = `version: 1
name: two
sources: [{ name: in, type: http, listen: ":8080" }]
destinations:
  - { name: near, type: file, path: /home/ops/out.jsonl, retry: { attempts: 1 } }
  - { name: far, type: http, url: "https://example.com", timeout: 7s, retry: { attempts: 1 } }
routes:
  - { name: quick, from: [in], to: [near] }
  - { name: slow, from: [in], to: [far] }
buffer: { type: disk, path: /var/tmp/buffer.db }
`

func TestACallerWaitsForTheSlowestRoute(t *testing.T) {
	p := newProject(t, twoRoutesSpec)
	stdout, _ := p.run(0, hikyakuc, "explain", "--no-build")
	p.contains(stdout, `7s: if every attempt of route "slow"`, "7s: if every attempt times out")
}

func TestTheUnitFitsTheFilesWritten(t *testing.T) {
	p := newProject(t, twoRoutesSpec)
	unit, _ := p.run(0, hikyakuc, "deploy", "--format", "systemd")
	p.contains(unit, "ProtectHome=read-only", `ReadWritePaths="/home/ops"`, `"/var/tmp/buffer.db", which systemd deletes`)
}
