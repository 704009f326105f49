package compiler

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// typeChecker returns a function that finds what the Go compiler would refuse in
// a relay on a 32-bit machine, in far less time than a build takes.
func typeChecker(t testing.TB) func(*Relay) error {
	out, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}", "../runtime/...", "../stores/...", "golang.org/x/text/encoding/...").Output()
	testkit.Must(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	config := types.Config{
		Sizes: types.SizesFor("gc", "arm"),
		Importer: importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
			return os.Open(exports[path])
		}),
	}
	return func(r *Relay) error {
		sources, err := emit.Files(r.plan)
		if err != nil {
			return err
		}
		fset, files := token.NewFileSet(), []*ast.File(nil)
		for name, source := range sources {
			f, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			files = append(files, f)
		}
		_, err = config.Check("main", fset, files, nil)
		return err
	}
}

func TestValidSpecsCompile(t *testing.T) {
	t.Parallel()
	typeCheck, valid := typeChecker(t), 0
	for n, p := range everyKey(t) {
		for v := range someOf(oddValues, n) {
			relay, _ := load(t, marshal(t, p.with(v)))
			if relay == nil {
				continue
			}
			valid++
			if err := typeCheck(relay); err != nil {
				t.Errorf("%s = %#v: %v", p.path, v, err)
			}
		}
	}
	if valid < 200 {
		t.Errorf("only %d changes left the spec valid", valid)
	}
}

// FuzzLoad holds that any text gives either an error or a relay that compiles.
func FuzzLoad(f *testing.F) {
	for _, path := range specFiles(f) {
		text, err := os.ReadFile(path)
		testkit.Must(f, err)
		if !strings.Contains(string(text), "- go: ") { // the type checker lacks the user's packages
			f.Add(text)
		}
	}
	typeCheck := typeChecker(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		if relay, diags := load(t, text); relay != nil {
			testkit.Must(t, typeCheck(relay))
		} else if !strings.Contains(diags, ": error: ") {
			t.Errorf("no relay and no error:\n%s", diags)
		}
	})
}

// manyRoutes returns a spec with n routes, each with its own expressions and destination.
func manyRoutes(n int) []byte {
	text := []byte("version: 1\nname: many\nsources: [{name: in, type: stdin}]\ndestinations:\n")
	for i := range n {
		text = fmt.Appendf(text, "  - {name: d%d, type: stdout}\n", i)
	}
	text = append(text, "routes:\n"...)
	for i := range n {
		text = fmt.Appendf(text, "  - {name: r%d, from: [in], to: [d%[1]d], filter: msg.json.k%[1]d > 1, transforms: [jq: '{a: .k%[1]d}']}\n", i)
	}
	return text
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1, 50, 500, 5000} {
		b.Run(fmt.Sprintf("routes=%d", n), func(b *testing.B) {
			text := manyRoutes(n)
			for b.Loop() {
				if relay, diags := load(b, text); relay == nil {
					b.Fatal(diags)
				}
			}
		})
	}
}

func TestSizeLimits(t *testing.T) {
	_, _, err := Load([]string{"-"}, Options{Stdin: strings.NewReader(strings.Repeat("#", 4<<20+1))})
	if err == nil || !strings.Contains(err.Error(), "4MiB") {
		t.Errorf("a spec over the limit: got error %v", err)
	}
	repeated := "a: [&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 300) + "]"
	if _, diags := load(t, []byte(repeated)); !strings.Contains(diags, "limit of 16MiB") {
		t.Errorf("long text with many aliases: got %.2000s", diags)
	}
	long := bytes.Replace(manyRoutes(1), []byte("> 1"), []byte(strings.Repeat("+ 1 ", 16<<10)+"> 1"), 1)
	if _, diags := load(t, long); !strings.Contains(diags, "limit of 64KiB") || len(diags) > 1000 {
		t.Errorf("an expression over the limit: got %.2000s", diags)
	}
}

func TestSpecsAsEditorsSaveThem(t *testing.T) {
	clean := string(manyRoutes(2))
	want, _ := load(t, []byte(clean))
	for name, text := range map[string]string{
		"byte-order mark": "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
	} {
		if got, diags := load(t, []byte(text)); got == nil || got.plan.Hash != want.plan.Hash {
			t.Errorf("%s gives another relay\n%s", name, diags)
		}
	}
	for text, cause := range map[string]string{
		"\xff\xfev\x00":            "UTF-16",
		"name: caf\xe9\n":          "stdin:1:10: error: the file is not UTF-8",
		"version:\u00a01\nname: a": "the colon at stdin:1:8 has a no-break space",
		"name: a\x1b[31m\n":        "control character U+001B",
		"server:\n\u00a0\u00a0a:":  "no-break space",
	} {
		if _, diags := load(t, []byte(text)); !strings.Contains(diags, cause) {
			t.Errorf("%q: want %q, got\n%s", text, cause, diags)
		}
	}
}
