package reference

import (
	"flag"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/reference/keys.md")

func TestReferenceIsFresh(t *testing.T) {
	const path = "../../../docs/reference/keys.md"
	if *update {
		if err := os.WriteFile(path, []byte(Markdown()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != Markdown() {
		t.Errorf("docs/reference/keys.md is stale (%v); run make golden", err)
	}
}
