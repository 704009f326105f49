package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// hikyakuc is the path of the built command.
var hikyakuc string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hikyakuc-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	hikyakuc = filepath.Join(dir, "hikyakuc")
	if out, err := exec.Command("go", "build", "-o", hikyakuc, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	// Pin Go's caches and settings, so that a test can move HOME and stay quick.
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOENV").Output()
	env := map[string]string{"XDG_CACHE_HOME": filepath.Join(dir, "cache")}
	if err != nil || json.Unmarshal(out, &env) != nil {
		panic(fmt.Sprintf("go env: %v\n%s", err, out))
	}
	for name, value := range env {
		os.Setenv(name, value)
	}
	m.Run()
}

const pipeSpec = `version: 1
name: pipe
sources: [{ name: in, type: stdin }]
destinations: [{ name: out, type: stdout, format: body }]
server: { admin: { disabled: true } }
routes:
  - name: all
    from: [in]
    to: [out]
`

// A project is a folder that commands run in.
type project struct {
	*testing.T
	dir   string
	env   []string
	stdin string
	bin   string // the folder of the compiler that a walk uses, if that is not the usual one
}

func newProject(t *testing.T, spec string) *project {
	p := &project{T: t, dir: t.TempDir()}
	p.write("hikyaku.yaml", spec)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o755))
}

func (p *project) read(name string) string {
	p.Helper()
	data, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(data)
}

func (p *project) exists(name string) bool {
	_, err := os.Stat(p.path(name))
	return err == nil
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), program, args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), p.env...)
	return cmd
}

// run runs a program, which must exit with status.
func (p *project) run(status int, program string, args ...string) (stdout, stderr string) {
	p.Helper()
	var out, log strings.Builder
	cmd := p.command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(p.stdin), &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		p.Fatalf("%s %q: %v, want status %d\n%s%s", filepath.Base(program), args, err, status, &out, &log)
	}
	return out.String(), log.String()
}

func (p *project) contains(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// delivers checks what a relay writes for one line of input.
func (p *project) delivers(in, want, program string, args ...string) {
	p.Helper()
	p.stdin = in + "\n"
	if got, log := p.run(0, program, args...); got != want+"\n" {
		p.Errorf("delivered %q, want %q\n%s", got, want, log)
	}
}

func TestMisuseExitsWithTwo(t *testing.T) {
	p := newProject(t, pipeSpec)
	for args, cause := range map[string]string{
		"biuld":                      "build",
		"build --bogus":              "--bogus",
		"build --platform plan9/386": "linux/arm64",
		"build --max-size big":       "--max-size",
		"completion csh":             "csh",
		"test hikyaku.yaml":          "-f hikyaku.yaml",
		"diff hikyaku.yaml hikyaku.yaml --messages /dev/null": "is empty",
		"generate":              "output",
		"validate absent.yaml":  "absent.yaml",
		"validate --color pink": "--color",
	} {
		_, stderr := p.run(cli.ExitUsage, hikyakuc, strings.Fields(args)...)
		p.contains(stderr, cause)
	}
}

func TestSchemaAndVersionPrintJSON(t *testing.T) {
	p := newProject(t, "")
	for args, key := range map[string]string{"schema": "$defs", "version --json": "version"} {
		stdout, _ := p.run(0, hikyakuc, strings.Fields(args)...)
		var object map[string]json.RawMessage
		p.must(json.Unmarshal([]byte(stdout), &object))
		if object[key] == nil {
			t.Errorf("%s prints no %s", args, key)
		}
	}
}
