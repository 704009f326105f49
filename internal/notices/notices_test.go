package notices

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func TestEachTextStandsOnceUnderAllItsModules(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"LICENSE": "above the modules", "a/LICENSE": "shared terms", "a/deep/NOTICE.txt": "inner notice", "a/deep/license.go": "code",
		"a/unused/LICENSE": "not linked", "b/COPYING": "shared terms\n", "bare/x.go": "code", "own/LICENSE": "our own",
		"b/LICENSE-3RD-PARTY.md": "borrowed parts", "b/LICENSES/BSD-3-Clause.txt": "in a folder",
	} {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	var listing strings.Builder
	for _, pkg := range []string{"b", "a/deep", "bare", "own"} {
		module, _, _ := strings.Cut(pkg, "/")
		fmt.Fprintf(&listing, `{"ImportPath":"example.com/%s","Dir":%q,"Module":{"Path":"example.com/%s","Version":"v1"}}`, pkg, filepath.Join(root, pkg), module)
	}
	text, err := Of(strings.NewReader(listing.String()), "example.com/own")
	testkit.Must(t, err)
	got := strings.Join(strings.Fields(strings.ReplaceAll(string(text), "=", "")), " ")
	const want = "This program contains the work of others, under these terms. example.com/a v1 inner notice " +
		"example.com/a v1 example.com/b v1 shared terms example.com/b v1 borrowed parts example.com/b v1 in a folder " +
		"example.com/bare v1 No licence file was found beside this code."
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
