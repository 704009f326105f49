package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit/modeltest"
)

func example(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("../../examples", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAITestScoresCases(t *testing.T) {
	t.Parallel()
	p := newProject(t, example(t, "ai-triage/hikyaku.yaml"))
	p.write("cases.yaml", "\ufeff"+strings.ReplaceAll(example(t, "ai-triage/cases.yaml"), "\n", "\r\n"))
	stdout, _ := p.run(0, hikyakuc, "ai", "test", "--cases", "cases.yaml", "--min-accuracy", "0.85")
	p.contains(stdout, "6 of 7 correct", "precision", "Confusion", "█", "twice  expected billing  got front-desk")
	stdout, _ = p.run(cli.ExitNo, hikyakuc, "ai", "test", "--cases", "cases.yaml", "--min-accuracy", "0.9", "--json")
	p.contains(stdout, `"correct": 6`, `"fell_back": 2`)

	for cases, cause := range map[string]string{
		"cases: []":                                "no cases",
		"cases: [{body: a, expects: [billing]}]":   `unknown key "expects"`,
		"cases: [{body: a, expect: [biling]}]":     `"biling", which is no destination`,
		"cases: [{expect: [billing]}]":             `one of "data", "body", "text" and "state"`,
		"cases: [{body: a, expect: billing}]":      `1:27: "expect" must be a list`,
		"cases: [{body: a, route: x, expect: []}]": `"x", which is no route`,
		"cases: []\n---\ncases: []":                "a second document",
		"# cases: []":                              "only comments",
	} {
		p.write("bad.yaml", cases)
		_, stderr := p.run(cli.ExitUsage, hikyakuc, "ai", "test", "--cases", "bad.yaml")
		p.contains(stderr, cause)
	}

	for file, cause := range map[string]string{"cases.yaml": "not a file that", "absent/answers.jsonl": "absent"} {
		_, stderr := p.run(cli.ExitUsage, hikyakuc, "ai", "test", "--cases", "cases.yaml", "--record", file)
		p.contains(stderr, cause)
	}

	stdout, _ = p.run(0, hikyakuc, "route", "--dry-run", "--data", `{"email": "kept@out", "text": "good morning"}`)
	p.contains(stdout, `"email":"[redacted]"`, "0.33", "below min_confidence 0.5", "static router chose front-desk", "would send to front-desk")
	stdout, _ = p.run(0, hikyakuc, "route", "--data", `{"text": "late parcel"}`)
	p.contains(stdout, "shipping: late parcel\n", "outcome: delivered\n")
}

func TestAITestWithTwoRoutesAndNoModel(t *testing.T) {
	t.Parallel()
	p := newProject(t, strings.NewReplacer(
		"llmfake-decisions/clef", "llmfake-decisions/down",
		"routes:\n", "routes:\n  - { name: audit, from: [tickets], to: [support] }\n",
	).Replace(example(t, "ai-triage/hikyaku.yaml")))
	p.write("cases.yaml", "cases: [{route: triage, body: a, expect: [front-desk]}, {route: audit, body: b, expect: [support]}]")
	stdout, stderr := p.run(cli.ExitNo, hikyakuc, "ai", "test", "--cases", "cases.yaml")
	p.contains(stdout, "0 of 1 correct", "no answer from a model")
	p.contains(stderr, "left out 1 of 2 cases")
	_, stderr = p.run(cli.ExitInfrastructure, hikyakuc, "ai", "test", "--cases", "cases.yaml", "--record", "answers.jsonl")
	p.contains(stderr, "no model answered")
}

func TestReplayNeedsNoKeyOrServer(t *testing.T) {
	t.Parallel()
	server := modeltest.NewServer(t, modeltest.Reply{Choice: "shipping"})
	p := &project{T: t, dir: t.TempDir()}
	p.must(os.CopyFS(p.dir, os.DirFS("testdata/recorded-v1")))
	test := func(status int, args ...string) (string, string) {
		return p.run(status, hikyakuc, append([]string{"ai", "test", "--cases", "cases.yaml"}, args...)...)
	}
	p.env = []string{"TYPESAFE_BASE_URL=" + server.URL, "TYPESAFE_API_KEY=marker-key"}
	stdout, _ := test(0, "--record", "answers.jsonl")
	p.contains(stdout, "2 of 7 correct")

	p.env[1] = "TYPESAFE_API_KEY="
	for _, answers := range []string{"answers.jsonl", "frozen.jsonl"} { // release 0.1.0 recorded the second, and no command rewrites it
		stdout, _ = test(0, "--replay", answers)
		p.contains(stdout, "2 of 7 correct")
	}

	p.write("cases.yaml", "cases: [{body: new, expect: [billing]}]")
	_, stderr := test(cli.ExitUsage, "--replay", "answers.jsonl")
	p.contains(stderr, "--record it again")
	if n := len(server.Requests()); n != 7 {
		t.Errorf("the model was asked %d times", n)
	}
}
