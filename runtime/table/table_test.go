package table

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

func open(t *testing.T, h *host.Relay, name, content string) error {
	path := filepath.Join(t.TempDir(), name)
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	commit, err := File(settings.Table{Name: "sites", File: path, Key: "id"}).Open(h)
	if err == nil {
		commit()
	}
	return err
}

func find(t *testing.T, h *host.Relay, key, onMissing string) (string, error) {
	step := Lookup(settings.Lookup{Table: "sites", Key: settings.Template{Text: key}, Into: "at.site", OnMissing: onMissing})
	step.Attach(&host.Host{Relay: h})
	m := message.New([]byte(`{"n":9007199254740993}`))
	err := step.Apply(t.Context(), m)
	return m.BodyText(), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, content := range map[string]string{
		"plain.csv":   "id,town\n7,Köln\n",
		"excel.CSV":   "\ufeffsep=;\r\nid;town\r\n\r\n7;\"Köln\"\r\n;\r\n",
		"tabs.txt":    "id\ttown\n7\tKöln",
		"array.json":  "[\n {\"id\": \"7\",\n  \"town\": \"Köln\"}\n]",
		"lines.jsonl": `{"id":8}` + "\n" + `{"id":"7","town":"Köln"}`,
	} {
		h := new(host.Relay)
		testkit.Must(t, open(t, h, name, content))
		if got, err := find(t, h, "7", ""); got != `{"at":{"site":{"id":"7","town":"Köln"}},"n":9007199254740993}` {
			t.Errorf("%s gave %s, %v", name, got, err)
		}
	}
}

func TestBadFilesLeaveTheOldRows(t *testing.T) {
	h := new(host.Relay)
	testkit.Must(t, open(t, h, "a.csv", "id,town\n7,old\n"))
	for _, c := range [][3]string{
		{"a.csv", "id,town\n7,a\n8,b\n7,c\n", "lines 2 and 4 have the same id"},
		{"a.csv", "ID,town\n7,a\n", `line 2 has no column "id", only ["ID" "town"]`},
		{"a.csv", "id,town\n,a\n", "line 2 has no text or number in id"},
		{"a.csv", "id,town\n7,K\xf6ln\n", "line 2 is not UTF-8; save it as UTF-8"},
		{"a.csv", "id,town\n7," + strings.Repeat("x", 2<<20), "more than 1048576 bytes"},
		{"a.json", "{\"id\":7}\n{\"id\":\"7\"}", "lines 1 and 2 have the same id"},
		{"a.json", "[7]", "line 1 is not an object"},
	} {
		if err := open(t, h, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.30q gave %v, want %s", c[1], err, c[2])
		}
	}
	got, _ := find(t, h, "7", "")
	testkit.Contains(t, got, "old")
}

func TestOnMissing(t *testing.T) {
	h := new(host.Relay)
	testkit.Must(t, open(t, h, "a.csv", "id,town\n7,a\n"))
	if _, err := find(t, h, "private", ""); err == nil || err.Error() != "lookup in sites: no row has the key" {
		t.Errorf("fail gave %v", err)
	}
	if got, err := find(t, h, "8", "skip"); err != nil || got != `{"n":9007199254740993}` {
		t.Errorf("skip gave %s, %v", got, err)
	}
	if _, err := find(t, h, "8", "drop"); !errors.Is(err, transform.ErrDrop) {
		t.Errorf("drop gave %v", err)
	}
}
