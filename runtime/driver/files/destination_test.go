package files

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var bodies = settings.LineOutput{Format: "body"}

func TestPathStaysInItsFolderAndFewFilesStayOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	path := settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) {
		return append(append(dst, "out/"...), m.Body()...), nil
	}}
	d := drivertest.Open(t, ToFile(settings.FileOutput{Path: path, LineOutput: bodies, Sync: new(false)}, "out/"))
	for i := range 4 * maxWriters {
		_, err := d.Send(t.Context(), message.New(fmt.Appendf(nil, "a/%d", i%(2*maxWriters))))
		testkit.Must(t, err)
	}
	if text, _ := os.ReadFile("out/a/7"); string(text) != "a/7\na/7\n" {
		t.Errorf("a file holds %q", text)
	}
	if open := len(d.(*destination).writers); open > maxWriters {
		t.Errorf("%d files are open", open)
	}
	for _, name := range []string{"../x", "a/../../x", "/x", "a/", "a", "a/7/x", "x\x00", strings.Repeat("x", 300)} {
		if _, err := d.Send(t.Context(), message.New([]byte(name))); err == nil {
			t.Errorf("wrote to %q", name)
		}
	}
	if names, _ := os.ReadDir("."); len(names) != 1 {
		t.Errorf("beside the folder are %v", names)
	}
}

func TestGzipIsWholeAfterACrash(t *testing.T) {
	t.Chdir(t.TempDir())
	keys := settings.FileOutput{Path: settings.Template{Text: "out.gz"}, LineOutput: bodies, Compression: "gzip"}
	torn := testkit.Gzip("never acknowledged\n")
	for _, cut := range []int{0, 1, 12, len(torn) - 1} {
		testkit.Must(t, os.WriteFile("out.gz", []byte(testkit.Gzip("one\n")+torn[:cut]), 0o600))
		members.whole = nil
		_, err := drivertest.Open(t, ToFile(keys, "")).Send(t.Context(), message.New([]byte("two")))
		testkit.Must(t, err)
		packed, _ := os.ReadFile("out.gz")
		r, err := inflate(strings.NewReader(string(packed)))
		testkit.Must(t, err)
		if text, err := io.ReadAll(r); string(text) != "one\ntwo\n" || err != nil {
			t.Errorf("cut at %d, it holds %q (%v)", cut, text, err)
		}
	}
	testkit.Must(t, os.WriteFile("out.gz", []byte("text\n"), 0o600))
	testkit.Contains(t, fmt.Sprint(ToFile(keys, "").Open(drivertest.Host(t, "out"))), "not whole gzip")
}
