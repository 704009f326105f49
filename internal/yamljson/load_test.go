package yamljson

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoad(t *testing.T) {
	type item struct {
		Name  string `json:"name"`
		Count int    `json:"count"`
	}
	for text, want := range map[string]string{
		"\ufeffitems: [{name: 2026-01-02, count: 2}]\r\n": "[{2026-01-02 2}]",
		"items: [&a {name: a}, {<<: *a, count: 1}]":       "[{a 0} {a 1}]",
		`{"items": [{"name": "\ud83d\ude9a"}]}`:           "[{🚚 0}]",
		"items: [{count: many}]":                          `:1:17: "count" must be a whole number`,
		"items: [{<<: [{name: a}, {colour: red}]}]":       `:1:27: unknown key "colour"; choose from count, name`,
		`{"items": {}}`:        `:1:11: "items" must be a list`,
		"items: [&a {<<: *a}]": "cyclic merge",
	} {
		path := filepath.Join(t.TempDir(), "file.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var file struct {
			Items []item `json:"items"`
		}
		_, err := Load(path, &file)
		if got := fmt.Sprint(file.Items, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
