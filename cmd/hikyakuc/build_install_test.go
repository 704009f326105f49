//go:build unix

package main

import (
	"debug/buildinfo"
	"flag"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

var toolchain = flag.Bool("toolchain", false, "run the tests that have Go compile every library again")

func compilesEverything(t *testing.T) {
	if !*toolchain {
		t.Skip("make test-toolchain runs this")
	}
}

// checkout copies what builds the compiler into a new git repository in a folder of p.
func (p *project) checkout(dir string) {
	p.must(os.Mkdir(p.path(dir), 0o755))
	args := []string{"-R"}
	for name := range strings.FieldsSeq("Makefile README.md CHANGELOG.md CONTRIBUTING.md go.mod go.sum embed.go cmd compiler docs examples internal runtime stores templates") {
		args = append(args, p.source(name))
	}
	p.run(0, "cp", append(args, dir)...)
	p.run(0, testkit.Need(p, "git", "git"), "-C", dir, "init")
	p.run(0, "git", "-C", dir, "add", ".")
}

// buildsAlone checks a compiler with no cache of its own and no network. The relay needs modules.
func (p *project) buildsAlone(compiler string) {
	p.write("hikyaku.yaml", withFilter+"buffer: { type: disk, path: buffer.db }\n")
	p.run(0, "go", "-C", p.source("."), "mod", "download", "go.etcd.io/bbolt", "golang.org/x/sys")
	p.env = []string{"XDG_CACHE_HOME=" + p.path("cache"), "GOPROXY=off", "GOSUMDB=off"}
	p.run(0, compiler, "build")
	p.delivers("{\"a\":1}\n{\"a\":2}", `{"a":2}`, "./relay")
}

func TestInstalledFromTheArchive(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.checkout("checkout")
	p.run(0, testkit.Need(t, "make", "make"), "-C", "checkout", "dist", "PLATFORM="+runtime.GOOS+"/"+runtime.GOARCH)
	p.run(0, "sh", "-c", "cd checkout/dist && { sha256sum -c SHA256SUMS || shasum -a 256 -c SHA256SUMS; }")
	p.run(0, "sh", "-c", "mkdir opt && tar -xzf checkout/dist/hikyakuc-*.tar.gz -C opt --strip-components 1 && rm -r checkout")
	p.contains(p.read("opt/NOTICES"), "github.com/spf13/cobra v", "Apache License")
	p.buildsAlone(p.path("opt/hikyakuc"))
	followTutorial(t, p.path("opt"))
}

// followTutorial walks the tutorial with the compiler that is installed in a folder.
func followTutorial(t *testing.T, bin string) {
	testkit.Need(t, "curl", "curl")
	reader := &project{T: t, dir: t.TempDir(), bin: bin}
	reader.walk("tutorial/first-relay", freePorts(t)...)
}

func TestAColdModuleCache(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec)
	p.env = []string{"GOMODCACHE=" + p.path("modules"), "GOPROXY=off"}
	p.run(0, hikyakuc, "build") // this one needs none

	p.write("hikyaku.yaml", pipeSpec+"buffer: { type: disk, path: buffer.db }\n")
	for _, proxy := range []string{"off", rig.NewSink(t, rig.Reply{Code: 503}).URL} {
		p.env = append(p.env, "GOPROXY="+proxy, "GOPRIVATE=", "GONOPROXY=none")
		_, stderr := p.run(cli.ExitInfrastructure, hikyakuc, "build")
		p.contains(stderr, "not in the module cache", "\n  go.etcd.io/bbolt v1.", "GOPROXY")
	}
}

var cross = flag.Bool("cross", false, "build a relay for every platform, which takes minutes")

func TestCrossBuilds(t *testing.T) {
	if !*cross {
		t.Skip("make cross runs this")
	}
	spec, err := os.ReadFile("testdata/cross.yaml")
	p := newProject(t, string(spec))
	p.must(err)
	for platform := range strings.FieldsSeq("linux/amd64 linux/arm64 linux/arm/v7 linux/arm/v6 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64") {
		p.run(0, hikyakuc, "build", "--platform", platform)
		info, err := buildinfo.ReadFile(p.path("relay"))
		p.must(err)
		for i, part := range strings.Split(platform, "/") {
			p.contains(info.String(), []string{"GOOS=", "GOARCH=", "GOARM="}[i]+strings.TrimPrefix(part, "v"))
		}
	}
}
