//go:build unix

package main

import (
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestBuildIgnoresItsSurroundings(t *testing.T) {
	t.Parallel()
	plain := newProject(t, pipeSpec)
	plain.run(0, hikyakuc, "build")

	p := newProject(t, pipeSpec)
	theirs := map[string]string{"go.mod": "module theirs\n\ngo 1.20\n", "go.work": "go 1.20\n\nuse .\n", "vendor/modules.txt": ""}
	for name, text := range theirs {
		p.write(name, text)
	}
	p.env = []string{
		"HOME=" + p.path("home"), "XDG_CACHE_HOME=" + p.path("cache"), "TZ=Asia/Tokyo",
		"GOFLAGS=-mod=vendor -tags=netgo", "GOWORK=" + p.path("go.work"), "CGO_ENABLED=1", "GOAMD64=v3",
	}
	p.write("home/.config/go/telemetry/mode", "off") // or go may still be writing there when the test ends
	p.run(0, "sh", "-c", `umask 077 && "$0" build "$1" -o relay`, hikyakuc, p.path("hikyaku.yaml"))
	if p.read("relay") != plain.read("relay") {
		t.Error("the two binaries differ")
	}
	for name, text := range theirs {
		if p.read(name) != text || p.exists("go.sum") {
			t.Errorf("%s was changed, or a go.sum added", name)
		}
	}
	stdout, _ := p.run(0, "./relay", "--version")
	p.contains(stdout, "compiler: hikyakuc", "sha256:")
}

func TestBuildExplainsAMissingOrOldGo(t *testing.T) {
	p := newProject(t, pipeSpec)
	p.env = []string{"PATH=" + p.path("bin")}
	_, stderr := p.run(cli.ExitInfrastructure, hikyakuc, "build")
	p.contains(stderr, "no go command", "Go 1.26 or later", "https://go.dev/dl/")

	p.write("bin/go", "#!/bin/sh\necho go version go1.19.4 linux/amd64\n")
	_, stderr = p.run(cli.ExitInfrastructure, hikyakuc, "build")
	p.contains(stderr, "found go1.19.4", "Go 1.26 or later", "https://go.dev/dl/")
}

func TestBuildLinksOnlyWhatTheSpecUses(t *testing.T) {
	t.Parallel()
	spec := strings.NewReplacer("type: stdin", `type: http, listen: "127.0.0.1:0"`, "disabled: true", `listen: "127.0.0.1:0"`).Replace(pipeSpec)
	p := newProject(t, spec+"    filter: msg.json.a > 1\n    transforms: [jq: '{a}']\nobservability: { metrics: { prometheus: false } }\n")
	stdout, _ := p.run(0, hikyakuc, "build", "--no-interpreter")
	p.contains(stdout, "built relay", "2 compiled to Go, 0 interpreted")
	info, err := buildinfo.ReadFile(p.path("relay"))
	p.must(err)
	for _, dep := range info.Deps {
		t.Errorf("%s is linked", dep.Path)
	}
	if f, err := elf.Open(p.path("relay")); err == nil { // where the platform has ELF
		defer f.Close()
		if f.Section(".interp") != nil || f.Section(".symtab") != nil {
			t.Error("the relay is not static and stripped")
		}
	}
}

func TestSecretsAreReadAtStartAndNeverBuiltIn(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec+`    transforms: [template: "{{secrets.FIRST}} {{secrets.SECOND}}"]
secrets: { FIRST: "env:TEST_FIRST", SECOND: "env:TEST_SECOND" }
buffer: { size: "{{env.TEST_SIZE}}" }
`)
	p.env = []string{"TEST_FIRST=marker-at-build"}
	p.run(0, hikyakuc, "build")
	if strings.Contains(p.read("relay"), "marker-at-build") {
		t.Error("the secret is in the binary")
	}
	p.env = nil
	_, stderr := p.run(cli.ExitUsage, "./relay")
	p.contains(stderr, "TEST_FIRST", "TEST_SECOND", "TEST_SIZE")
	p.env = []string{"TEST_FIRST=a", "TEST_SECOND=b", "TEST_SIZE=5"}
	p.delivers("{}", "a b", "./relay")
}

func TestMaxSizeRefusesALargerRelay(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec)
	_, stderr := p.run(cli.ExitNo, hikyakuc, "build", "--max-size", "100KB")
	p.contains(stderr, "over --max-size 100KB")
	if p.exists("relay") {
		t.Error("the relay was left behind")
	}
	p.run(0, hikyakuc, "build", "--max-size", "100MB")
}

func TestAnUntranslatedExpressionIsInterpreted(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec+"    filter: msg.json.n > 1\n    transforms: [jq: .n * jn(0; 0)]\n")
	stdout, _ := p.run(0, hikyakuc, "explain", "--json")
	var report struct {
		Expressions []struct {
			At, Language, Reason string
			Native               bool
		}
		Packages []struct{ Path, Because string }
	}
	p.must(json.Unmarshal([]byte(stdout), &report))
	if e := report.Expressions; len(e) != 2 || !e[0].Native || e[0].Language != "cel" ||
		e[1].Native || e[1].At != "hikyaku.yaml:11:22" || !strings.Contains(e[1].Reason, "jn") {
		t.Errorf("expressions: %+v", e)
	}
	because := map[string]string{}
	for _, pkg := range report.Packages {
		because[filepath.Base(pkg.Path)] = pkg.Because
	}
	p.contains(because["gojq"], `jq of route "all"`)
	if because["cel-go"] != "" {
		t.Errorf("cel-go is listed for %s", because["cel-go"])
	}

	_, stderr := p.run(cli.ExitUsage, hikyakuc, "build", "--no-interpreter")
	if !regexp.MustCompile(`hikyaku.yaml:11:22: error: .*jn`).MatchString(stderr) || p.exists("relay") {
		t.Errorf("--no-interpreter did not refuse it:\n%s", stderr)
	}
	p.run(0, hikyakuc, "build")
	p.delivers(`{"n":8}`, "8", "./relay")
}

// Each of http, file, ai, a real model's client and Vault is named once, in a corner.
const cornersSpec = `version: 1
name: corners
secrets: { KEY: "env:TEST_ABSENT,vault://secret/relay#key" }
sources: [{ name: in, type: stdin }]
destinations:
  - name: pool
    type: group
    members: [{ type: http, url: "{{env.API}}", headers: { X-Key: "{{secrets.KEY}}" } }]
  - { name: other, type: fault }
routes:
  - name: all
    from: [in]
    router:
      type: static
      when: has(msg.json.a)
      to: [other]
      fallback:
        - type: static
          when: has(msg.json.b)
          to: [other]
          fallback:
            - type: ai
              model: llmfake-decisions/down
              fallback_models: [house/triage]
              candidates: [{ name: pool, description: Orders }, { name: other, description: The rest }]
genkit: { systemone: { custom: [{ provider: house, base_url: "{{env.MODEL}}" }] } }
dead_letter: { type: file, path: dead.jsonl }
server: { admin: { disabled: true } }
`

func TestWhatOnlyACornerNamesIsLinked(t *testing.T) {
	t.Parallel()
	asJSON := map[string]string{"Content-Type": "application/json"}
	vault := rig.NewSink(t, rig.Reply{Header: asJSON, Body: `{"data": {"data": {"key": "from-vault"}}}`})
	model := rig.NewSink(t, rig.Reply{Header: asJSON, Body: `{"answers": {"destination": {"type": "choice", "choice": "pool", "probabilities": {"pool": 0.99, "other": 0.01}}}}`})
	api := rig.NewSink(t, rig.Reply{Code: 400})
	p := newProject(t, cornersSpec)
	p.run(0, hikyakuc, "build")
	p.env, p.stdin = []string{"VAULT_ADDR=" + vault.URL, "VAULT_TOKEN=token", "MODEL=" + model.URL, "API=" + api.URL}, "{}\n"
	_, log := p.run(0, "./relay")
	if sent := api.Requests(); len(sent) != 1 || sent[0].Header.Get("X-Key") != "from-vault" || len(model.Requests()) != 1 {
		t.Fatalf("sent %+v\n%s", sent, log)
	}
	p.contains(p.read("dead.jsonl"), `"destination":"pool"`)
}

func TestLongListsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	spec, want := pipeSpec, "{}"
	for i := range 40 {
		spec += fmt.Sprintf("  - { name: r%d, from: [in], transforms: [template: '%[1]d'], to: [out] }\n", i)
		want += fmt.Sprint("\n", i)
	}
	p := newProject(t, spec)
	p.run(0, hikyakuc, "build")
	p.delivers("{}", want, "./relay")
}

func TestLongNestedListsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	spec := pipeSpec + "    transforms:\n"
	want := "x"
	for i := range 40 {
		spec += fmt.Sprintf("      - template: '{{.bodyText}} %d'\n", i)
		want += fmt.Sprint(" ", i)
	}
	p := newProject(t, spec)
	p.run(0, hikyakuc, "build", "-o", "relay.exe")
	p.delivers("x", want, p.path("relay.exe"))
}
