package compiler

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// A tree has the texts of files, by their paths.
type tree map[string]string

const sharedEnds = "version: 1\nname: shared\nsources: [{name: in, type: stdin}]\ndestinations: [{name: out, type: stdout}]\n"

func withStep(step string) string {
	return sharedEnds + "routes: [{name: all, from: [in], to: [out], transforms: [" + step + "]}]\n"
}

func (files tree) write(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

// load returns the relay of hikyaku.yaml, or nil, and its diagnostics.
func (files tree) load(t *testing.T) (*Relay, string) {
	dir := files.write(t)
	relay, diags, err := Load([]string{filepath.Join(dir, "hikyaku.yaml")}, Options{})
	testkit.Must(t, err)
	var printed strings.Builder
	diags.Print(&printed, false)
	return relay, strings.ReplaceAll(printed.String(), dir+string(filepath.Separator), "")
}

func (files tree) valid(t *testing.T) *Relay {
	t.Helper()
	relay, said := files.load(t)
	if relay == nil {
		t.Fatal(said)
	}
	return relay
}

func TestSharedKeysMerge(t *testing.T) {
	t.Parallel()
	got := tree{
		"hikyaku.yaml": `include: [parts/a.yaml, parts/b.yaml]
buffer: {size: null}
destinations:
  - {name: ledger, url: "https://staging.example.com", use: [quick, patient], retry: {backoff: 3s}}
routes: [{name: all, to: [ledger, out]}]
`,
		"parts/a.yaml": "include: [base.yaml]\nname: a\nbuffer: {max_bytes: 2MB}\n",
		"parts/b.yaml": "include: [base.yaml]\nname: b\n",
		"parts/base.yaml": `version: 1
name: base
buffer: {size: 5, max_bytes: 1MB}
presets:
  quick: {timeout: 1s, retry: {attempts: 2}}
  patient: {retry: {attempts: 8, backoff: 2s}}
sources: [{name: in, type: stdin}]
destinations: [{name: ledger, type: https, url: "https://example.com"}, {name: out, type: stdout}]
routes: [{name: all, from: [in], to: [out]}]
`}.valid(t)
	want := tree{"hikyaku.yaml": `version: 1
name: b
buffer: {max_bytes: 2MB}
sources: [{name: in, type: stdin}]
destinations:
  - {name: ledger, type: https, url: "https://staging.example.com", timeout: 1s, retry: {attempts: 8, backoff: 3s}}
  - {name: out, type: stdout}
routes: [{name: all, from: [in], to: [ledger, out]}]
`}.valid(t)
	read := func(r *Relay) any {
		return readAsJSON(t, filepath.Join(tree{"spec.yaml": r.Resolved()}.write(t), "spec.yaml"))
	}
	if !reflect.DeepEqual(read(got), read(want)) {
		t.Errorf("got\n%s\nwant\n%s", got.Resolved(), want.Resolved())
	}
}

func TestOnlyWhatIsUsedChangesARelay(t *testing.T) {
	t.Parallel()
	base := tree{
		"hikyaku.yaml": "include: [common.yaml]\n" + withStep("{jq: {file: order.jq}}, {template: {file: body.tmpl}}"),
		"common.yaml":  "buffer: {size: 5}\n",
		"order.jq":     "include \"money\";\n{cents: (.amount | cents)}\n",
		"money.jq":     "def cents: . * 100;\n",
		"body.tmpl":    "cents\n{{.json.cents}}\n",
	}
	code := func(changes tree) any {
		files := maps.Clone(base)
		maps.Copy(files, changes)
		sources, err := emit.Files(files.valid(t).plan)
		testkit.Must(t, err)
		return sources
	}
	windows, want := tree{}, code(nil)
	for name, text := range base {
		windows[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	for name, c := range map[string]struct {
		changes tree
		same    bool
	}{
		"a comment":            {tree{"common.yaml": "# Ours.\nbuffer: {size: 5} # small\n"}, true},
		"an unused preset":     {tree{"common.yaml": "presets: {slow: {timeout: 9s}}\nbuffer: {size: 5}\n"}, true},
		"an unused secret":     {tree{"common.yaml": "secrets: {KEY: env:KEY}\nbuffer: {size: 5}\n"}, true},
		"an unused definition": {tree{"money.jq": base["money.jq"] + "# Ours.\ndef names: builtins;\n"}, true},
		"a BOM and CRLF":       {windows, true},
		"a key":                {tree{"common.yaml": "buffer: {size: 6}\n"}, false},
		"a used definition":    {tree{"money.jq": "def cents: . * 10;\n"}, false},
		"a template":           {tree{"body.tmpl": "{{.json.cents}}\n"}, false},
	} {
		if same := reflect.DeepEqual(code(c.changes), want); same != c.same {
			t.Errorf("after %s, the code is the same: %t", name, same)
		}
	}
}

func TestBadSharedFilesGetOneErrorAtTheirLine(t *testing.T) {
	t.Parallel()
	including := func(list string) string { return "include: " + list + "\n" + withStep("") }
	many, names := tree{}, []string(nil)
	for i := range 1010 {
		names = append(names, fmt.Sprint(i, ".yaml"))
		many[names[i]] = "version: 1\n"
	}
	many["hikyaku.yaml"] = including("[" + strings.Join(names, ", ") + "]")
	for want, files := range map[string]tree{
		"999.yaml takes the spec past its limit of 1000 files": many,
		"a.yaml takes the spec past its limit of 4MiB":         {"hikyaku.yaml": including("[a.yaml, b.yaml]"), "a.yaml": strings.Repeat("#", 4<<20), "b.yaml": "version: 1"},
		"a.yaml:1:11: error: hikyaku.yaml includes itself":     {"hikyaku.yaml": including("[a.yaml]"), "a.yaml": "include: [hikyaku.yaml]"},
		"a.yaml:1:1: error: the file is UTF-16":                {"hikyaku.yaml": including("[a.yaml]"), "a.yaml": "\xff\xfea\x00"},
		"hikyaku.yaml:1:10: error: include must be a list":     {"hikyaku.yaml": including("a.yaml")},
		"parts is not a regular file":                          {"hikyaku.yaml": including("[parts]"), "parts/a.yaml": ""},
		"a.jq:1:1: error: the file is UTF-16":                  {"hikyaku.yaml": withStep("{jq: {file: a.jq}}"), "a.jq": "\xff\xfe.\x00"},
		"a.jq is empty":                                        {"hikyaku.yaml": withStep("{jq: {file: a.jq}}"), "a.jq": "\n"},
		"with a plain path":                                    {"hikyaku.yaml": withStep(`{jq: {file: "{{env.X}}"}}`)},
		"write jq: {file: a.jq}":                               {"hikyaku.yaml": withStep("{jq: a.jq}"), "a.jq": "."},
		"a.jq imports itself":                                  {"hikyaku.yaml": withStep(`{jq: 'include "a"; .'}`), "a.jq": `include "b";`, "b.jq": `include "a";`},
		"a module cannot hold a reference":                     {"hikyaku.yaml": withStep(`{jq: 'include "a"; .'}`), "a.jq": `def a: "{{env.X}}";`},
		"a file of data cannot be imported":                    {"hikyaku.yaml": withStep(`{jq: 'import "a" as $a; .'}`)},
		"over the limit of 200 imports":                        {"hikyaku.yaml": withStep("{jq: '" + strings.Repeat(`include "a"; `, 201) + ".'}"), "a.jq": "def a: 1;"},
	} {
		if relay, said := files.load(t); relay != nil || !strings.Contains(said, want) || strings.Count(said, " error: ") != 1 {
			t.Errorf("want one error with %q, got\n%.1000s", want, said)
		}
	}
}

func TestFindTellsSpecsFromTheirParts(t *testing.T) {
	t.Parallel()
	spec := withStep("")
	dir := tree{
		"a/hikyaku.yaml": spec, "a/staging.yaml": "include: [hikyaku.yaml]", "a/hikyaku.test.yaml": "tests: []",
		"b/broken.yaml": spec + "[", "shared/common.yaml": "routes: []", "compose.yaml": "name: x\nservices: {}",
		"vendor/hikyaku.yaml": spec, "_old/hikyaku.yaml": spec,
	}.write(t)
	got, err := Find(dir)
	testkit.Must(t, err)
	want := []string{filepath.Join(dir, "a/hikyaku.yaml"), filepath.Join(dir, "a/staging.yaml"), filepath.Join(dir, "b/broken.yaml")}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMemoryLimitFollowsTheBounds(t *testing.T) {
	t.Parallel()
	const small = "buffer: {size: 1024, max_bytes: 14MiB}\n"
	var more string
	for i := range 7 {
		more += fmt.Sprintf("---\ndestinations: [{name: d%d, type: stdout}]\n", i)
	}
	for _, c := range []struct{ spec, want string }{
		{small + withStep(""), "160m"},
		{small + withStep("{jq: .a}"), "416m"},
		{small + withStep("{filter: 'msg.json.all(x, x > 0)'}"), "416m"},
		{"buffer: {type: disk, path: spool}\n" + withStep("") + more, "384m"},
	} {
		var file strings.Builder
		testkit.Must(t, tree{"hikyaku.yaml": c.spec}.valid(t).Deploy(&file, "compose", DeployOptions{}))
		if !strings.Contains(file.String(), "mem_limit: "+c.want) {
			t.Errorf("want %s for\n%s\ngot\n%s", c.want, c.spec, &file)
		}
	}
}
