package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform/validate"
)

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestReferencesAreGatheredAndWorkWithoutTheFiles(t *testing.T) {
	dir := folder(t, map[string]string{
		"schemas/my order.yaml": "\uFEFFproperties:\r\n  200: {const: 2026-01-02}\r\n  price: {$ref: '../common/money.json#/$defs/amount'}\r\n  next: {$ref: my order.yaml}\r\n",
		"common/money.json":     "\uFEFF{\r\n\"$defs\": {\"amount\": {\"$ref\": \"../schemas/max.yml\"}}}\r\n",
		"schemas/max.yml":       "maximum: 9007199254740993",
	})
	got, err := schemaFromFile("schemas/my order.yaml", dir)
	want := []validate.Document{
		{URL: "my%20order.yaml", JSON: `{"properties":{"200":{"const":"2026-01-02"},"next":{"$ref":"my order.yaml"},"price":{"$ref":"../common/money.json#/$defs/amount"}}}`},
		{URL: "../common/money.json", JSON: `{"$defs":{"amount":{"$ref":"../schemas/max.yml"}}}`},
		{URL: "../schemas/max.yml", JSON: `{"maximum":9007199254740993}`},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	err = validate.Step(got).Apply(t.Context(), message.New([]byte(`{"next":{"price":9007199254740994}}`)))
	if err == nil || !strings.HasPrefix(err.Error(), "schema: next.price: must be <=") {
		t.Errorf("got %v", err)
	}
}

func TestFilesBesideTheSpecComeFirst(t *testing.T) {
	specDir := folder(t, map[string]string{"a.json": "true"})
	t.Chdir(folder(t, map[string]string{"a.json": "false", "b.json": "false"}))
	got, err := inlineSchema([]byte(`{"anyOf": [{"$ref": "b.json"}, {"$ref": "a.json"}]}`), specDir)
	if want := []validate.Document{{URL: "a.json", JSON: "true"}, {URL: "b.json", JSON: "false"}}; err != nil || !slices.Equal(got[1:], want) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := schemaFromFile("b.json", specDir); err != nil || got[0].JSON != "false" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestErrorsAreOnePlainLine(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"other.json", "{}", "s.json: no such file"},
		{"s.json/inside", "", "s.json: not a regular file"},
		{"s.json", "", "s.json: the file is empty"},
		{"s.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"s.json", "{\n\"a\": 1,\n}", "s.json: line 3: invalid character"},
		{"s.yaml", "a: [\nb: 1\n", "s.yaml: "},
		{"s.yaml", "type: string\ntype: object\n", "already defined"},
		{"s.yaml", "type: string\n---\ntype: object\n", "document"},
		{"s.yaml", "a: &a [*a]\n", "itself"},
		{"s.json", `{"minimum":"1"}`, "not a valid schema: minimum: expected number, but got string"},
		{"s.json", `{"pattern":"("}`, "pattern: is not valid 'regex'"},
		{"s.json", `{"$ref":"#/$defs/nope"}`, "s.json#/$defs/nope not found"},
		{"s.json", `{"$ref":"nope.json"}`, "$ref: nope.json: no such file"},
		{"s.json", `{"$ref":"#"}`, "infinite loop"},
		{"s.json", `{"$ref":"https://schemas.invalid/a.json"}`, "never fetched"},
		{"s.json", `{"$schema":"https://schemas.invalid/meta"}`, "not a draft"},
	} {
		dir := folder(t, map[string]string{c.name: c.text})
		path := "s.json"
		if c.name == "s.yaml" {
			path = c.name
		}
		_, err := schemaFromFile(path, dir)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.ContainsAny(err.Error(), "\n~") || strings.Contains(err.Error(), dir) {
			t.Errorf("%s: got %v, want %s", c.text, err, c.want)
		}
	}
}
