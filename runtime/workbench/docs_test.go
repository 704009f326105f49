package workbench

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/yamljson"
)

func TestTestsAndCasesInTheDocsLoad(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*/*.md") // the pattern is well formed
	block, found := regexp.MustCompile("(?s)```yaml\n((tests|cases):.*?)```"), 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range block.FindAllSubmatch(text, -1) {
			found++
			path := filepath.Join(t.TempDir(), filepath.Base(page))
			if err := os.WriteFile(path, b[1], 0o600); err != nil {
				t.Fatal(err)
			}
			var file struct {
				testFile
				Cases []aiCase `json:"cases"`
			}
			if _, err := yamljson.Load(path, &file); err != nil {
				t.Error(err)
			}
		}
	}
	if found == 0 {
		t.Error("the docs show no tests")
	}
}
