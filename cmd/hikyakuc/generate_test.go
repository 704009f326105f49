package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

const withFilter = pipeSpec + "    filter: msg.json.a > 1\n"

func TestGenerateKeepsAFolderUpToDate(t *testing.T) {
	p := newProject(t, withFilter)
	p.run(cli.ExitNo, hikyakuc, "generate", "-o", "a", "--check")
	if p.exists("a") {
		t.Error("--check wrote the folder")
	}
	p.write("a/notes.go", "package main\n")
	p.run(0, hikyakuc, "generate", "-o", "a")
	p.run(0, hikyakuc, "generate", "-o", "b", p.path("hikyaku.yaml"))
	if p.read("a/main.go") != p.read("b/main.go") || p.read("a/routes.go") != p.read("b/routes.go") {
		t.Error("one spec gave different bytes")
	}
	p.run(0, hikyakuc, "generate", "-o", "a", "--check")

	p.write("hikyaku.yaml", pipeSpec)
	_, stderr := p.run(cli.ExitNo, hikyakuc, "generate", "-o", "a", "--check")
	p.contains(stderr, "main.go", "routes.go")
	p.run(0, hikyakuc, "generate", "-o", "a")
	if p.exists("a/routes.go") || p.read("a/notes.go") != "package main\n" {
		t.Error("want routes.go removed and notes.go kept")
	}
}

func TestGenerateRefusesToReplaceAForeignFile(t *testing.T) {
	for _, name := range []string{"main.go", "routes.go", "go.mod", "go.sum"} {
		p := newProject(t, withFilter)
		p.write(name, "theirs")
		_, stderr := p.run(cli.ExitUsage, hikyakuc, "generate", "-o", ".", "--standalone")
		p.contains(stderr, name+" was not written by hikyakuc")
		if p.read(name) != "theirs" || p.exists("hikyakuc") {
			t.Errorf("%s: the folder was changed", name)
		}
	}
}

func TestStandaloneBuildsWithPlainGo(t *testing.T) {
	t.Parallel()
	p := newProject(t, withFilter)
	p.run(0, hikyakuc, "generate", "-o", "out", "--standalone")
	p.run(0, hikyakuc, "generate", "-o", "out", "--standalone", "--check")
	p.env = []string{"GOFLAGS=-mod=readonly", "GOWORK=off", "CGO_ENABLED=0"}
	p.run(0, "go", "build", "-C", "out", "-trimpath", "-o", p.path("relay.exe")) // -trimpath lets folders share the build cache
	p.delivers("{\"a\":1}\n{\"a\":2}", `{"a":2}`, p.path("relay.exe"))
}

// source returns the full path of something in this repository.
func (p *project) source(name string) string {
	path, err := filepath.Abs(filepath.Join("../..", name))
	p.must(err)
	return path
}

func TestTheGeneratedExampleIsFresh(t *testing.T) {
	p := newProject(t, "")
	example := p.source("examples/generate")
	p.run(0, hikyakuc, "generate", filepath.Join(example, "hikyaku.yaml"), "-o", filepath.Join(example, "relay"), "--check") // make golden rewrites it
}

func TestGoGenerateInAUsersModule(t *testing.T) {
	t.Parallel()
	p := newProject(t, withFilter)
	directive, err := os.ReadFile(p.source("examples/generate/generate.go"))
	p.must(err)
	p.write("generate.go", string(directive))
	// Their checkout of the runtime.
	p.run(0, hikyakuc, "generate", "-o", "scratch", "--standalone")
	p.must(errors.Join(os.Rename(p.path("scratch/hikyakuc"), p.path("hikyakuc")), os.RemoveAll(p.path("scratch"))))
	const module = "module example.com/shop\n\ngo 1.26.0\n\nrequire github.com/hikyakuc/hikyakuc v0.0.0\n\nreplace github.com/hikyakuc/hikyakuc => ./hikyakuc\n"
	p.write("go.mod", module)
	p.env = []string{
		"PATH=" + filepath.Dir(hikyakuc) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"GOFLAGS=-mod=readonly -trimpath -buildvcs=false", "GOWORK=off", "CGO_ENABLED=0",
	}
	p.run(0, "go", "generate", "./...")
	p.run(0, "go", "build", "-o", "relay.exe", "./relay")
	p.delivers("{\"a\":1}\n{\"a\":2}", `{"a":2}`, p.path("relay.exe"))
	if p.read("go.mod") != module {
		t.Error("their go.mod was changed")
	}
}
