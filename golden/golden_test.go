// Package golden holds specs beside what the compiler makes of them.
//
// Each folder is one spec. Its folder want holds whichever of these apply:
//
//	stderr.txt          the diagnostics
//	main.go, routes.go  the generated package
//	output.jsonl        the relay's stdout, when given input.jsonl
//	other .jsonl files  the files that the relay wrote
//
// A relay reads its variables from vars.env, if there is one.
// "go test ./golden -update" rewrites want; review that diff like code.
package golden

import (
	"bytes"
	"context"
	"flag"
	"go/format"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the want folders")

// files maps names to contents.
type files map[string]string

func TestGolden(t *testing.T) {
	entries, err := os.ReadDir(".")
	testkit.Must(t, err)
	t.Cleanup(func() { vet(t) }) // once every case is done
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		t.Run(e.Name(), func(t *testing.T) {
			t.Parallel()
			got, want := compile(t, e.Name()), filepath.Join(e.Name(), "want")
			if *update {
				write(t, want, got)
			}
			compare(t, got, read(t, want))
		})
	}
}

// compile returns what belongs in the want folder of the case in dir.
func compile(t *testing.T, dir string) files {
	reporting := strings.HasPrefix(dir, "reports")
	relay, diags, err := compiler.Load([]string{dir}, compiler.Options{Lint: reporting})
	testkit.Must(t, err)
	got := files{}
	var stderr strings.Builder
	if diags.Print(&stderr, false); stderr.Len() > 0 {
		got["stderr.txt"] = strings.ReplaceAll(stderr.String(), dir+string(filepath.Separator), "")
	}
	if relay == nil {
		return got
	}
	if reporting {
		maps.Copy(got, reports(t, relay, dir))
		return got
	}
	pkg := t.TempDir()
	_, err = relay.Generate(pkg, compiler.GenerateOptions{})
	testkit.Must(t, err)
	for name, source := range read(t, pkg) {
		if formatted, err := format.Source([]byte(source)); err != nil || string(formatted) != source {
			t.Errorf("%s is not as gofmt writes it (error: %v)", name, err)
		}
		got[name] = source
	}
	if strings.HasPrefix(dir, "driver-") {
		got["modules.txt"] = modules(t, got["main.go"])
	}
	if input, err := os.ReadFile(filepath.Join(dir, "input.jsonl")); err == nil {
		maps.Copy(got, run(t, relay, dir, input))
	}
	return got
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

// run builds the relay, feeds it input in an empty folder, and returns all that it delivered.
func run(t *testing.T, relay *compiler.Relay, dir string, input []byte) files {
	binary, err := relay.Build(t.Context(), filepath.Join(t.TempDir(), "relay.exe"), compiler.BuildOptions{})
	testkit.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary.Path)
	vars, err := filepath.Abs(filepath.Join(dir, "vars.env"))
	testkit.Must(t, err)
	if _, err := os.Stat(vars); err == nil {
		cmd.Args = append(cmd.Args, "--env-file", vars)
	}
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = t.TempDir(), []string{}, bytes.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("relay: %v\n%s", err, &stderr)
	}
	delivered := read(t, cmd.Dir)
	delivered["output.jsonl"] = string(stdout)
	return delivered
}

// vet type-checks and vets every generated package, also those that are not run.
func vet(t *testing.T) {
	if out, err := exec.Command("go", "vet", "./...").CombinedOutput(); err != nil {
		t.Errorf("go vet: %v\n%s", err, out)
	}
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
