package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

func TestEveryMistakeIsReportedInOneRun(t *testing.T) {
	p := newProject(t, strings.Replace(pipeSpec, "[out]", "[otu]", 1)+"    filter: 1 > > 2\n    transfroms: []\n")
	positions := []string{"hikyaku.yaml:9:10", "hikyaku.yaml:10:17", "hikyaku.yaml:11:5"}
	for _, command := range []string{"validate", "build", "explain", "run"} {
		_, stderr := p.run(cli.ExitUsage, hikyakuc, command)
		p.contains(stderr, positions[0]+": error:", positions[1]+": error:", positions[2]+": error:", "3 errors")
	}

	stdout, _ := p.run(cli.ExitUsage, hikyakuc, "validate", "--json")
	var report struct {
		Diagnostics []struct{ At, Severity, Message, Help string }
	}
	p.must(json.Unmarshal([]byte(stdout), &report))
	var got []string
	for _, d := range report.Diagnostics {
		got = append(got, d.At)
		if d.Severity != "error" || d.Message == "" {
			t.Errorf("incomplete: %+v", d)
		}
	}
	if !slices.Equal(got, positions) {
		t.Fatalf("errors at %v, want %v", got, positions)
	}
	p.contains(report.Diagnostics[2].Help, `"transforms"`)
}

func TestValidateNeedsNoGoAndPassesWarnings(t *testing.T) {
	p := newProject(t, pipeSpec)
	p.env = []string{"PATH=", "HOME="}
	stdout, _ := p.run(0, hikyakuc, "validate", "--json")
	p.contains(stdout, `"diagnostics": []`)

	p.stdin = pipeSpec + "    on_filter_error: drop\n"
	stdout, stderr := p.run(0, hikyakuc, "validate", "-f", "-")
	p.contains(stdout, "pipe is valid")
	p.contains(stderr, "stdin:10:5: warning:")
}

func TestValidateCanCheckSecrets(t *testing.T) {
	p := newProject(t, pipeSpec+"    transforms: [{ template: '{{secrets.first}}{{secrets.second}}' }]\nsecrets: { first: 'env:RELAY_FIRST', second: 'file:second.txt' }\n")
	p.run(0, hikyakuc, "validate")
	_, stderr := p.run(cli.ExitUsage, hikyakuc, "validate", "--check-secrets")
	p.contains(stderr, "secret first", "secret second")
	p.write("relay.env", "RELAY_FIRST=one\n")
	p.write("second.txt", "two\n")
	p.run(0, hikyakuc, "validate", "--check-secrets", "--env-file", "relay.env")
}
