package workbench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// goldenTime is when the message of a test with a golden file is received.
var goldenTime = time.Date(2030, time.January, 2, 3, 4, 5, 0, time.UTC)

func (t *testCase) goldenPath() string {
	if filepath.IsAbs(t.Expect.Golden) {
		return t.Expect.Golden
	}
	return filepath.Join(filepath.Dir(t.path), t.Expect.Golden)
}

// transcript returns the outcome, and what each endpoint was sent, in an order that is no matter of chance.
func (t *trial) transcript(rep *report.Message) string {
	var parts []string
	for _, route := range rep.Routes {
		if route.DeadLettered {
			parts = append(parts, fmt.Sprintf("\n== dead letter from route %s\n", route.Route))
		}
	}
	parts = append(parts, t.sent...)
	slices.Sort(parts)
	return "status: " + rep.Status + "\n" + strings.Join(parts, "")
}

// describeSent writes the parts of one delivery, the body last. JSON is indented, so that a change shows on its own line.
func describeSent(endpoint string, parts map[string]string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n== %s\n", endpoint)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if name != "body" && parts[name] != "" {
			fmt.Fprintf(&b, "%s: %s\n", name, parts[name])
		}
	}
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(parts["body"]), "", "  ") != nil {
		indented.WriteString(parts["body"])
	}
	return b.String() + "\n" + strings.ReplaceAll(indented.String(), "\r", "␍") + "\n"
}

// judgeGolden compares got with the test's file, or with update, writes it there.
func (t *trial) judgeGolden(got string, update bool) {
	path, at := t.goldenPath(), t.at.Key("expect", "golden")
	data, err := os.ReadFile(path)
	want := strings.ReplaceAll(value.TrimBOM(string(data)), "\r\n", "\n")
	switch {
	case err == nil && strings.TrimRight(want, "\n") == strings.TrimRight(got, "\n"):
	case update && len(data) > 0 && !strings.HasPrefix(want, "status: "):
		t.failf(at, "%s is no golden file, so it is left as it is", path)
	case update:
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(got), 0o644)); err != nil {
			t.failf(at, "%v", err)
		}
	case errors.Is(err, fs.ErrNotExist):
		t.failf(at, "there is no %s; hikyakuc test --update writes it", path)
	case err != nil:
		t.failf(at, "%v", err)
	default:
		t.failf(at, "what was sent differs from %s\nif that is right, run hikyakuc test --update", firstDifference(path, want, got))
	}
}

func firstDifference(path, want, got string) string {
	wanted := strings.Split(want+"\n(the end)", "\n")
	found := strings.Split(got+"\n(the end)", "\n")
	n := 0
	for n+1 < min(len(wanted), len(found)) && wanted[n] == found[n] {
		n++
	}
	return fmt.Sprintf("%s:%d\nwant %s\ngot  %s", path, n+1, cmp.Or(wanted[n], "(an empty line)"), cmp.Or(found[n], "(an empty line)"))
}
