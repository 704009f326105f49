//go:build linux

package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestTheMonorepoExampleIsFresh(t *testing.T) {
	p := newProject(t, "")
	p.run(0, hikyakuc, "generate", "--check", p.source("examples/monorepo")+"/...") // make golden rewrites it
}

// TestATeamsWeek works on copies of examples/monorepo, with the compiler pinned from a git URL.
func TestATeamsWeek(t *testing.T) {
	compilesEverything(t)
	t.Parallel()
	all := newTeam(t)
	p := all.in(t, "shop")
	p.must(os.CopyFS(p.dir, os.DirFS(p.source("examples/monorepo"))))
	p.sh("go mod edit -dropreplace " + ourModule)
	p.walk("guides/patching#in-your-gomod")
	p.sh("go generate ./... && go mod tidy")
	p.sh("git init -qb main && git add . && git commit -qm Start")
	p.sh("go generate ./... && go vet ./... && go mod tidy")
	p.changed(".")
	p.tool(0, "test ./...")

	for name, day := range map[string]func(team){
		"vendor": team.buildsFromVendor, "review": team.reviewsSharedChanges, "raise": team.raisesALibrary,
		"replace": team.replacesALibrary, "service": team.runsInAService,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all.in(t, ".").sh("cp -R shop " + name)
			day(all.in(t, name))
		})
	}
	t.Run("modfile", func(t *testing.T) {
		t.Parallel()
		all.in(t, "modfile").pinsInAFileOfItsOwn()
	})
	t.Run("install", func(t *testing.T) {
		t.Parallel()
		bin := t.TempDir()
		all.in(t, ".").sh("GOBIN=" + bin + " go install " + ourModule + "/cmd/hikyakuc@v0.2.0")
		followTutorial(t, bin)
	})
	t.Run("require", func(t *testing.T) {
		t.Parallel()
		all.in(t, "require").raisesWithNoModule()
	})
}

func (p team) buildsFromVendor() {
	p.sh("go get " + library + "@" + patchVersion + " && go mod vendor && git add . && git commit -qm Vendor")
	p.env = append(p.env, "GOPROXY=off", "GONOPROXY=none", "GOMODCACHE="+p.TempDir())
	p.sh("sh ci.sh")
	p.changed(".")
	p.isPatched("bin/orders", library+" "+patchVersion)
	if !p.exists("bin/orders-staging") || !p.exists("bin/quotes") || !p.exists("bin/helpdesk") {
		p.Errorf("built only %s", p.sh("ls bin"))
	}

	p.edit("relays/shared/money.jq", "100", "1000")
	_, log := p.run(cli.ExitNo, "sh", "ci.sh")
	p.contains(log, "relays/orders/relay is stale", "relays/quotes/relay is stale", "2 of 4 specs")

	p.write("relays/orders/staging.yaml", p.read("relays/orders/staging.yaml")+"build: { require: ["+library+"@v0.100.0] }\n")
	_, log = p.run(cli.ExitUsage, "go", "tool", "hikyakuc", "build", "relays/orders/staging.yaml")
	p.contains(log, "staging.yaml:6:", "run go get "+library+"@v0.100.0")
}

// affects checks which specs diff --base names.
func (p team) affects(want ...string) (report string) {
	p.Helper()
	report = p.tool(min(len(want), cli.ExitNo), "diff --base main ./...")
	var got []string
	for _, heading := range regexp.MustCompile(`(?m)^== relays/(.*)$`).FindAllStringSubmatch(report, -1) {
		got = append(got, heading[1])
	}
	if !slices.Equal(got, want) {
		p.Errorf("the change affects %q, want %q\n%s", got, want, report)
	}
	return report
}

func (p team) reviewsSharedChanges() {
	const common = "relays/shared/common.yaml"
	p.edit(common, "presets:\n", "# A comment.\npresets:\n  unused: { timeout: 1s }\n")
	p.affects()
	p.tool(0, "generate --check ./...")

	p.edit(common, "X-Books: retail", "X-Books: wholesale")
	p.contains(p.affects("orders/hikyaku.yaml", "orders/staging.yaml"), "wholesale")
	p.contains(p.tool(cli.ExitNo, "test ./..."), "wholesale", "2 of 4 specs")
	p.tool(0, "test --update ./...")
	p.changed("*.golden", "relays/orders/testdata/order.golden", "relays/orders/testdata/staging.golden")
	p.sh("git checkout -q .")

	p.edit("relays/shared/money.jq", "100", "1000")
	p.affects("orders/hikyaku.yaml", "orders/staging.yaml", "quotes/hikyaku.yaml")
	p.sh("git checkout -q .")

	p.edit(common, "attempts: 8", "attempts: 9")
	p.affects("orders/hikyaku.yaml", "orders/staging.yaml", "quotes/hikyaku.yaml", "tickets/hikyaku.yaml")
	p.sh("git checkout -q . && git mv relays/tickets relays/cases")
	p.contains(p.affects("cases/hikyaku.yaml", "tickets/hikyaku.yaml"), "the spec is new", "the spec was removed")
}

// isPatched checks that a relay runs the patched code, and says so.
func (p team) isPatched(binary, module string) {
	p.Helper()
	out, log := p.run(0, p.path(binary), "version")
	p.contains(out, module)
	p.contains(log, patchMark)
}

// shipsPatched checks the binary in the image that a compiler builds, the image's labels and the SBOM.
func (p team) shipsPatched(compiler, spec, version string) {
	p.Helper()
	p.sh(compiler + " image " + spec + " -o bin/image.tar --sbom bin/sbom.json")
	p.contains(p.read("bin/sbom.json"), "pkg:golang/"+library+"@"+strings.ReplaceAll(version, "+", "%2B"), "pkg:golang/"+ourModule+"@v0.2.0")
	img, err := tarball.ImageFromPath(p.path("bin/image.tar"), nil)
	p.must(err)
	config, err := img.ConfigFile()
	p.must(err)
	p.contains(config.Config.Labels["hikyakuc.modules"], library+"@"+version)
	p.write("bin/shipped", string(p.files(img)[strings.TrimPrefix(config.Config.Entrypoint[0], "/")]))
	p.isPatched("bin/shipped", library)
}

// hidePatchMark keeps what the patched library prints out of a page's output.
var hidePatchMark = []string{"version |", "version 2> /dev/null |"}

func (p team) raisesALibrary() {
	p.tool(0, "build relays/orders/hikyaku.yaml -o bin/before")
	if out, log := p.run(0, p.path("bin/before"), "version"); !strings.Contains(out, library) || strings.Contains(out, patchVersion) || log != "" {
		p.Errorf("before the patch: %s%s", out, log)
	}
	if !strings.Contains(p.read("bin/before"), "shared/money.jq") {
		p.Error("the stacks of a relay that is built in a module cannot name its jq module")
	}
	p.walk("guides/patching#in-a-module", hidePatchMark...)
	p.isPatched("bin/orders", library+" "+patchVersion)
	p.shipsPatched("go tool hikyakuc", "relays/orders/hikyaku.yaml", patchVersion)
	p.changed(".", "go.mod", "go.sum")

	p.sh("git checkout -q .")
	p.write("relays/shared/common.yaml", p.read("relays/shared/common.yaml")+"build: { require: ["+library+"@"+patchVersion+"] }\n")
	p.tool(0, "build relays/orders/hikyaku.yaml -o bin/required")
	p.isPatched("bin/required", library+" "+patchVersion)
	p.changed(".", "relays/orders/hikyaku.sum", "relays/shared/common.yaml")
	p.contains(p.tool(cli.ExitUsage, "generate ./..."), "run go get "+library)
}

func (p team) replacesALibrary() {
	p.walk("guides/patching#a-fix-that-has-no-release", hidePatchMark...)
	p.isPatched("bin/orders", "=> ../patched")
	p.shipsPatched("go tool hikyakuc", "relays/orders/hikyaku.yaml", p.output("go", "list", "-m", "-f", "{{.Version}}", library)+"+replaced")
}

func (p team) runsInAService() {
	p.sh("go build -o bin/ ./cmd/helpdesk")
	desk, forms, metrics := rig.NewSink(p), rig.FreeAddress(p), rig.FreeAddress(p)
	p.serve(p.path("bin/helpdesk"), "http://"+forms, "LISTEN="+forms, "METRICS_LISTEN="+metrics, "DESK_URL="+desk.URL, "INBOUND_TOKEN=open-sesame", "ADMIN_TOKEN=for-operators")
	rig.Post(p, "http://"+forms, `{"status":"open"}`, "Authorization", "Bearer open-sesame")
	desk.Await(1)
	p.contains(desk.Bodies()[0], `{"status":"open"}`)
	p.contains(rig.Get(p, "http://"+metrics).Body, `relay="tickets"`, "go_goroutines")
}

const limitedSpec = `version: 1
name: limited
sources: [{ name: in, type: stdin }]
destinations: [{ name: out, type: stdout, format: body, rate_limit: { per_second: 100 } }]
server: { admin: { disabled: true } }
routes: [{ name: all, from: [in], to: [out] }]
`

func (p team) pinsInAFileOfItsOwn() {
	const service = "module example.com/service\n\ngo 1.26.0\n\nrequire " + library + " v0.1.0\n" // below the compiler's
	p.write("go.mod", service)
	p.write("hikyaku.yaml", limitedSpec)
	p.walk("guides/patching#in-a-module-file-of-its-own")
	p.delivers("1", "1", p.path("relay"))
	if got := p.read("go.mod"); got != service || p.exists("go.sum") {
		p.Errorf("the service's module changed:\n%s", got)
	}
	p.sh("mv relay first")
	p.write("vendor/modules.txt", "# "+library+" v0.1.0\n## explicit\n")
	p.walk("guides/patching#if-the-service-has-a-vendor-folder", "go build", "GOFLAGS=-modcacherw go build") // go tool's flags, for its cached work
	p.sh("cmp first relay")
}

func (p team) raisesWithNoModule() {
	p.write("hikyaku.yaml", limitedSpec+"build: { require: ["+library+"@v0.1.0] }\n")
	_, log := p.run(cli.ExitUsage, hikyakuc, "validate")
	p.contains(log, "hikyaku.yaml:7:", "is below")

	p.edit("hikyaku.yaml", "v0.1.0", patchVersion)
	p.run(0, hikyakuc, "build", "-o", "bin/relay")
	p.isPatched("bin/relay", library+" "+patchVersion)
	locked := p.read("hikyaku.sum")
	p.contains(locked, library+" "+patchVersion+" h1:")
	p.shipsPatched(hikyakuc, "hikyaku.yaml", patchVersion)

	p.run(0, hikyakuc, "generate", "--standalone", "-o", "relay")
	p.run(0, hikyakuc, "generate", "--standalone", "-o", "relay", "--check")
	p.sh("go build -C relay -o ../bin/standalone")
	p.isPatched("bin/standalone", library+" "+patchVersion)

	p.write("hikyaku.sum", regexp.MustCompile(`h1:.{8}`).ReplaceAllString(locked, "h1:AAAAAAAA"))
	_, log = p.run(cli.ExitInfrastructure, hikyakuc, "build", "-o", "bin/relay")
	p.contains(log, "checksum mismatch")
}
