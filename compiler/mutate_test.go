package compiler

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// everyKey returns the places of the specs in testdata/keys, which between them
// set every key. Each spec is small, since it is loaded again for each change.
func everyKey(t testing.TB) (all []place) {
	paths, _ := filepath.Glob("testdata/keys/*.yaml") // the pattern is well formed
	seen := map[string]bool{}
	for _, path := range paths {
		doc := readAsJSON(t, path)
		if relay, diags := load(t, marshal(t, doc)); relay == nil {
			t.Fatalf("%s:\n%s", path, diags)
		}
		for p := range places(doc) {
			if id := fmt.Sprint(p.path, p.value); !seen[id] {
				seen[id], p.path = true, filepath.Base(path)+p.path
				all = append(all, p)
			}
		}
	}
	return all
}

// someOf yields a quarter of the changes to the nth place. HIKYAKUC_SEED picks another.
func someOf(changes []any, n int) iter.Seq[any] {
	seed, _ := strconv.Atoi(os.Getenv("HIKYAKUC_SEED"))
	return func(yield func(any) bool) {
		for i := (n + seed) & 3; i < len(changes); i += 4 {
			if !yield(changes[i]) {
				return
			}
		}
	}
}

// load returns the relay that text describes, if any, and its diagnostics as printed.
func load(t testing.TB, text []byte) (*Relay, string) {
	t.Helper()
	relay, diags, err := Load([]string{"-"}, Options{Stdin: bytes.NewReader(text)})
	testkit.Must(t, err)
	var printed strings.Builder
	diags.Print(&printed, false)
	return relay, printed.String()
}

// specFiles returns the YAML files of the golden cases, the examples and the benchmarks.
func specFiles(t testing.TB) []string {
	var paths []string
	for _, pattern := range []string{"testdata/keys/*.yaml", "../golden/*/*.y*ml", "../examples/*/hikyaku.yaml", "../bench/*.yaml"} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		if len(matches) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		paths = append(paths, matches...)
	}
	return paths
}

// readAsJSON returns a YAML file as an editor gives it to a schema.
func readAsJSON(t testing.TB, path string) (doc any) {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Must(t, yaml.Unmarshal(text, &doc))
	return viaJSON(t, doc)
}

func viaJSON(t testing.TB, v any) (doc any) {
	testkit.Must(t, json.Unmarshal(marshal(t, v), &doc))
	return doc
}

func marshal(t testing.TB, v any) []byte {
	text, err := json.MarshalIndent(v, "", " ")
	testkit.Must(t, err)
	return text
}

// A place is one value in a document.
type place struct {
	path  string
	value any
	// with returns a copy of the document that has another value there.
	with func(v any) any
}

// absent, given to with, removes a key or an item.
type absent struct{}

// places yields every value in doc, parents first.
func places(doc any) iter.Seq[place] {
	return slices.Values(place{"", doc, func(v any) any { return v }}.all()[1:])
}

func (p place) all() []place {
	list := []place{p}
	switch parent := p.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			list = append(list, place{p.path + "." + key, parent[key], func(v any) any {
				changed := maps.Clone(parent)
				changed[key] = v
				if v == (absent{}) {
					delete(changed, key)
				}
				return p.with(changed)
			}}.all()...)
		}
	case []any:
		for i, item := range parent {
			list = append(list, place{fmt.Sprintf("%s[%d]", p.path, i), item, func(v any) any {
				changed := slices.Clone(parent)
				changed[i] = v
				if v == (absent{}) {
					changed = slices.Delete(changed, i, i+1)
				}
				return p.with(changed)
			}}.all()...)
		}
	}
	return list
}

// oddValues are what a key is least likely to have been written for.
var oddValues = []any{
	absent{}, nil, "", " ", 0, true, 2147483647, []any{}, []any{""}, map[string]any{},
	"{{env.X}}", "a{{secrets.KEY}}\n", []any{"{{env.X}}"}, map[string]any{"{{env.X}}": "{{env.X}}"},
}
