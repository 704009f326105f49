package lines

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func TestLinesGoToThePathAfterItsFileIsGone(t *testing.T) {
	for name, takeAway := range map[string]func(path string) error{
		"renamed":        func(path string) error { return os.Rename(path, path+".1") },
		"deleted":        os.Remove,
		"folder deleted": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "logs", "out.log")
			var a appender
			testkit.Must(t, a.open(path, 0o640))
			defer func() { a.file.Close() }()
			_, err := a.write([]byte("one\n"))
			testkit.Must(t, err)
			testkit.Must(t, takeAway(path))
			_, err = a.write([]byte("two\n"))
			testkit.Must(t, err)
			testkit.Must(t, a.sync())
			if got, err := os.ReadFile(path); string(got) != "two\n" {
				t.Errorf("the path has %q, %v", got, err)
			}
		})
	}
}
