package jsonpath

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func TestSyntaxErrorsHaveOffsets(t *testing.T) {
	for text, offset := range map[string]int{
		"": 0, "a.b": 0, "$a": 1, "$.": 2, "$.a..": 5, "$.a b": 3, "$[": 2, "$[-1]": 2, "$[0:2]": 3, "$[?(@.a)]": 2,
		"$['a": 2, `$['a\`: 2, `$['\n']`: 4, "$['a','b']": 5, "$[99999999999999999999]": 2,
	} {
		_, err := Parse(text)
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Offset != offset {
			t.Errorf("%s: got %#v, want offset %d", text, err, offset)
		}
	}
}

func mustParse(t testing.TB, texts ...string) (paths []Path) {
	for _, text := range texts {
		path, err := Parse(text)
		if err != nil {
			t.Fatal(text, err)
		}
		paths = append(paths, path)
	}
	return paths
}

// In want, # stands for a redacted value, and nothing for no match.
var redactions = []struct{ paths, body, want string }{
	{"$.card.number", `{"z": 9007199254740993, "card": {"number": "4", "n": 1.50}}`, `{"card":{"n":1.50,"number":#},"z":9007199254740993}`},
	{"$.card.number", `{"card": ["number"], "number": "a\\", "x": {"card": {"number": "]\"}"}}}`, ""},
	{`$['a.b']["c'"] $['\'']`, `{"a.b":{"c'":1},"'":null}`, `{"'":#,"a.b":{"c'":#}}`},
	{"$[1] $[9]", `[0, [1], 2]`, `[0,#,2]`},
	{"$.0 $.a[0]", `{"0":1,"a":{"0":1}}`, `{"0":#,"a":{"0":1}}`},
	{"$[''] $.0", `[1]`, ""},
	{"$.a[*].b $.c.*", `{"a":[{"b":1},{},2],"c":{"x":1,"y":[]}}`, `{"a":[{"b":#},{},2],"c":{"x":#,"y":#}}`},
	{"$..e-mail", `[{"e-mail":{"e-mail":1}},{"a":[{"e-mail":2}]}]`, `[{"e-mail":#},{"a":[{"e-mail":#}]}]`},
	{"$..a..a.b", `{"a":{"b":1,"a":{"a":{"b":2}}}}`, `{"a":{"a":{"a":{"b":#}},"b":1}}`},
	{"$.pin", `{"p\u0069n":1}`, `{"pin":#}`},
	{"$.pin", `{"pin":1,"pin":2}`, `{"pin":#}`},
	{"$.card.pin", `{"card":{"pin":1},"card":{}}`, `{"card":{}}`},
	{"$.a", `"a"`, ""},
	{"$", `1`, "#"},
}

func TestRedact(t *testing.T) {
	for _, c := range redactions {
		root, _ := value.Parse(c.body)
		out, matched, err := Redact([]byte("kept"), root, mustParse(t, strings.Fields(c.paths)...))
		if want := strings.ReplaceAll(c.want, "#", redacted); err != nil || matched != (want != "") || string(out) != "kept"+want {
			t.Errorf("%s in %s: got %s, %v, %v", c.paths, c.body, out, matched, err)
		}
	}
}

func nested(depth int, leaf string) string {
	return strings.Repeat(`{"a":`, depth) + leaf + strings.Repeat("}", depth)
}

func TestRedactTheDeepestBody(t *testing.T) {
	root, _ := value.Parse(nested(value.MaxDepth-1, `{"pin":1}`))
	out, _, err := Redact(nil, root, mustParse(t, "$..a..a..pin"))
	if err != nil || string(out) != nested(value.MaxDepth-1, `{"pin":`+redacted+`}`) {
		t.Errorf("got %.60s…, %v", out, err)
	}
}

// blank is redaction by the book, on a tree.
func blank(v any, steps []step) any {
	if len(steps) == 0 {
		return "[redacted]"
	}
	s := steps[0]
	child := func(v any, selected bool) any {
		if selected || s.selects == everything {
			v = blank(v, steps[1:])
		}
		if s.deep {
			v = blank(v, steps)
		}
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		for key := range v {
			v[key] = child(v[key], s.selects == byKey && s.key == key)
		}
	case []any:
		for i := range v {
			v[i] = child(v[i], s.selects == byIndex && s.index == i)
		}
	}
	return v
}

func FuzzRedact(f *testing.F) {
	for _, c := range redactions {
		f.Add(strings.Fields(c.paths)[0], c.body)
	}
	f.Fuzz(func(t *testing.T, text, body string) {
		path, err := Parse(text)
		if syntax, ok := errors.AsType[*SyntaxError](err); ok && (syntax.Offset < 0 || syntax.Offset > len(text)) {
			t.Fatalf("offset %d", syntax.Offset)
		}
		root, ok := value.Parse(body)
		if err != nil || !ok || len(path.steps) > 6 {
			return
		}
		want, _ := json.Marshal(blank(root.Any(), path.steps))
		for _, root := range []value.Value{root, root.Expand()} {
			got, matched, _ := Redact(nil, root, []Path{path})
			if !matched {
				got, _ = value.Append(nil, root)
			}
			if string(got) != string(want) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func BenchmarkRedact(b *testing.B) {
	const order = `{"id":"evt_1","type":"order","customer":{"name":"A","email":"a@example.com"},"items":[{"sku":"x","price":1.5},{"sku":"y","price":2}]}`
	for _, c := range []struct{ name, path, body string }{
		{"no match", "$.card.number", order}, {"match", "$..email", order}, {"deep", "$..pin", nested(value.MaxDepth-1, `{"pin":1}`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			root, _ := value.Parse(c.body)
			paths, dst := mustParse(b, c.path), make([]byte, 0, 2*len(c.body))
			b.ReportAllocs()
			for b.Loop() {
				_, _, _ = Redact(dst, root, paths)
			}
		})
	}
}
