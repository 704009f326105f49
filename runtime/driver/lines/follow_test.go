package lines

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func TestFollowerTellsATruncationFromGrowth(t *testing.T) {
	for content, want := range map[string]string{
		"one\ntwo\n":            "two\n",
		"\x00\x00\x00\x00two\n": "two\n",
		"1\n":                   "1\n",
		"uno\n":                 "uno\n",
		"a longer line\n":       "a longer line\n",
	} {
		path := filepath.Join(t.TempDir(), "app.log")
		testkit.Must(t, os.WriteFile(path, []byte("one\n"), 0o600))
		file, err := os.Open(path)
		testkit.Must(t, err)
		f, buf := &follower{ctx: t.Context(), path: path, file: file}, make([]byte, 64)
		_, err = f.Read(buf)
		testkit.Must(t, err)

		testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
		n, err := f.Read(buf)
		if errors.Is(err, io.EOF) {
			n, err = f.successor.Read(buf)
			f.successor.Close()
		}
		if err != nil || string(buf[:n]) != want {
			t.Errorf("after the file became %q, read %q (%v)", content, buf[:n], err)
		}
		file.Close()
	}
}
