//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const (
	ourModule    = "github.com/hikyakuc/hikyakuc"
	library      = "golang.org/x/time" // which a rate limit links
	patchVersion = "v0.99.0"
	patchMark    = "this is the patched library"
)

// A team has a git server with the compiler, a proxy with a patched library, and a module cache of its own.
type team struct{ *project }

func newTeam(t *testing.T) team {
	testkit.Need(t, "git", "git")
	p := team{&project{T: t, dir: stableDir(t)}}
	proxy := strings.TrimSuffix(p.output("go", "env", "GOPROXY"), ",direct")
	p.publishPatch(p.output("go", "-C", p.source("."), "list", "-f", "{{.Module.Dir}}", library+"/rate"))
	p.write("gitconfig", "[user]\nname = test\nemail = test@example.com\n[maintenance]\nauto = false\n[gc]\nauto = 0\n")
	p.env = []string{
		"GIT_CONFIG_GLOBAL=" + p.path("gitconfig"), "GIT_ALLOW_PROTOCOL=file", "GOPRIVATE=" + ourModule, "GONOPROXY=" + ourModule, "GOSUMDB=off",
		"GOPROXY=file://" + p.path("proxy") + ",file://" + filepath.Join(os.Getenv("GOMODCACHE"), "cache", "download") + "," + proxy,
		"GOMODCACHE=" + p.path("modules"), "GOFLAGS=-modcacherw -trimpath -buildvcs=false -tags=disable_grpc_modules", "GOWORK=off", "CGO_ENABLED=0",
		"GODEBUG=goindex=0", // Go indexes a cached module by its path, and ours has new files under the same tag
	}
	p.walk("guides/patching#pinning-the-compiler", "https://git.example.com/mirror/hikyakuc", "file://"+p.path("origin"))
	p.checkout("origin")
	p.sh("cd origin && git commit -qm All && git tag v0.2.0")
	return p
}

// stableDir returns an empty folder that has the same path in every run. Since go tool
// ignores -trimpath, any other would have it compile the compiler and its libraries anew.
func stableDir(t *testing.T) string {
	dir := filepath.Join(os.Getenv("GOCACHE"), "hikyakuc-monorepo")
	lock, err := os.Create(dir + ".lock")
	testkit.Must(t, err)
	testkit.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	testkit.Must(t, os.RemoveAll(dir))
	testkit.Must(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() {
		os.RemoveAll(dir)
		lock.Close()
	})
	return dir
}

// publishPatch keeps a patched copy of the library in the folder patched, and serves it from the folder proxy.
func (p team) publishPatch(original string) {
	p.must(os.CopyFS(p.path("patched"), os.DirFS(original)))
	p.write("patched/rate/patch.go", fmt.Sprintf("package rate\n\nfunc init() { println(%q) }\n", patchMark))
	var archive bytes.Buffer
	p.must(modzip.CreateFromDir(&archive, module.Version{Path: library, Version: patchVersion}, p.path("patched")))
	stem := "proxy/" + library + "/@v/" + patchVersion
	p.write(stem+".zip", archive.String())
	p.write(stem+".mod", p.read("patched/go.mod"))
	p.write(stem+".info", fmt.Sprintf(`{"Version": %q}`, patchVersion))
}

// in returns the team at work in one of its folders.
func (p team) in(t *testing.T, dir string) team {
	return team{&project{T: t, dir: p.path(dir), env: slices.Clone(p.env)}}
}

// output runs a program that must succeed, and returns what it printed.
func (p team) output(program string, args ...string) string {
	p.Helper()
	out, _ := p.run(0, program, args...)
	return strings.TrimSpace(out)
}

func (p team) sh(script string) string {
	p.Helper()
	return p.output("sh", "-ec", script)
}

// tool runs the pinned compiler, and returns all that it said.
func (p team) tool(status int, args string) string {
	p.Helper()
	out, log := p.run(status, "go", strings.Fields("tool hikyakuc "+args)...)
	return out + log
}

func (p team) edit(file, old, text string) {
	p.Helper()
	before := p.read(file)
	if !strings.Contains(before, old) {
		p.Fatalf("no %q in %s", old, file)
	}
	p.write(file, strings.Replace(before, old, text, 1))
}

// changed checks which files differ from the last commit, among those that match a pattern.
func (p team) changed(pattern string, want ...string) {
	p.Helper()
	got := strings.Fields(p.output("git", "ls-files", "--modified", "--others", "--exclude-standard", "--", pattern))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		p.Errorf("changed %q, want %q", got, want)
	}
}

// serve starts a program, which ends with the test, and waits until it answers at url.
func (p team) serve(program, url string, env ...string) {
	p.Helper()
	cmd := p.command(program)
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), p.Output()
	p.must(cmd.Start())
	p.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	testkit.Eventually(p, "an answer from "+url, func() bool {
		_, err := rig.Do("GET", url, nil)
		return err == nil
	})
}
