// Package golden holds specs beside what the compiler makes of them.
//
// Each folder is one spec. Its folder want holds whichever of these apply:
//
//	stderr.txt          the diagnostics
//	main.go, routes.go  the generated package
//	output.jsonl        the relay's stdout, when given input.jsonl
//	other .jsonl files  the files that the relay wrote
//
// Every valid spec is compiled. One that has input, or uses only files and
// streams, is run. Any other is started with "check", which opens nothing.
// A relay reads its variables from vars.env, if there is one.
// "make lint" vets the generated packages.
// "go test ./golden -update" rewrites want; review that diff like code.
package golden

import (
	"flag"
	"go/format"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the want folders")

// files maps names to contents.
type files map[string]string

func TestGolden(t *testing.T) {
	entries, err := os.ReadDir(".")
	testkit.Must(t, err)
	all := &program{dir: t.TempDir()}
	build := sync.OnceValues(all.build)
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		t.Run(e.Name(), func(t *testing.T) {
			dir, want := e.Name(), filepath.Join(e.Name(), "want")
			got, source := compile(t, dir)
			if source != nil {
				all.add(dir, source)
			}
			t.Parallel() // this goes on once every case has been added
			if source != nil {
				binary, err := build()
				testkit.Must(t, err)
				maps.Copy(got, run(t, binary, dir, source))
			}
			if strings.HasPrefix(dir, "driver-") {
				got["modules.txt"] = modules(t, got["main.go"])
			}
			if *update {
				write(t, want, got)
			}
			compare(t, got, read(t, want))
		})
	}
}

// compile returns what the compiler puts in the want folder of the case in dir,
// and the generated package if the spec is valid.
func compile(t *testing.T, dir string) (got, source files) {
	reporting := strings.HasPrefix(dir, "reports")
	relay, diags, err := compiler.Load([]string{dir}, compiler.Options{Lint: reporting})
	testkit.Must(t, err)
	got = files{}
	var stderr strings.Builder
	diags.Print(&stderr, false)
	if stderr.Len() > 0 {
		got["stderr.txt"] = strings.ReplaceAll(stderr.String(), dir+string(filepath.Separator), "")
	}
	if relay == nil {
		return got, nil
	}
	pkg := t.TempDir()
	_, err = relay.Generate(pkg, compiler.GenerateOptions{})
	testkit.Must(t, err)
	source = read(t, pkg)
	for name, text := range source {
		if filepath.Ext(name) != ".go" {
			continue
		}
		if formatted, err := format.Source([]byte(text)); err != nil || string(formatted) != text {
			t.Errorf("%s is not as gofmt writes it (error: %v)", name, err)
		}
	}
	if reporting {
		maps.Copy(got, reports(t, relay, dir))
	} else {
		maps.Copy(got, source)
	}
	return got, source
}

// modules returns the modules from outside that a generated file links.
func modules(t *testing.T, source string) string {
	imports := regexp.MustCompile(`github.com/hikyakuc/hikyakuc/[\w/]+`).FindAllString(source, -1)
	args := []string{"list", "-deps", "-tags", "disable_grpc_modules", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"}
	cmd := exec.Command("go", append(args, imports...)...)
	cmd.Env = append(cmd.Environ(), "GOOS=linux")
	out, err := cmd.Output()
	testkit.Must(t, err)
	return strings.Join(slices.Compact(slices.Sorted(strings.Lines(string(out)))), "")
}

// reports returns what the compiler can say of a relay without building it.
func reports(t *testing.T, relay *compiler.Relay, dir string) files {
	var text strings.Builder
	testkit.Must(t, relay.Explain().WriteText(&text))
	got := files{"explain.txt": strings.ReplaceAll(text.String(), dir+string(filepath.Separator), "")}
	for _, format := range []string{"mermaid", "dot"} {
		drawing, err := relay.Graph(format, true)
		testkit.Must(t, err)
		got["graph."+format] = string(drawing)
	}
	for _, format := range []string{"kubernetes", "systemd", "compose"} {
		text.Reset()
		testkit.Must(t, relay.Deploy(&text, format, compiler.DeployOptions{}))
		got[format+".txt"] = text.String()
	}
	return got
}

func compare(t *testing.T, got, want files) {
	for name := range want {
		if _, ok := got[name]; !ok {
			t.Errorf("want/%s was not produced", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(got)) {
		text, ok := want[name]
		if !ok {
			t.Errorf("want/%s is missing; got:\n%s", name, got[name])
			continue
		}
		g, w := append(strings.Split(got[name], "\n"), "(end)"), append(strings.Split(text, "\n"), "(end)")
		for i := range min(len(g), len(w)) {
			if g[i] != w[i] {
				t.Errorf("want/%s:%d differs; make golden rewrites it\n got: %s\nwant: %s", name, i+1, g[i], w[i])
				break
			}
		}
	}
}

func read(t *testing.T, dir string) files {
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	all := files{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		testkit.Must(t, err)
		all[e.Name()] = string(data)
	}
	return all
}

func write(t *testing.T, dir string, all files) {
	testkit.Must(t, os.RemoveAll(dir))
	testkit.Must(t, os.Mkdir(dir, 0o755))
	for name, text := range all {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}
