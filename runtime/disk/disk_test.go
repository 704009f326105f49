package disk

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/oldbuffer"
)

// logs holds the records of a buffer, in order, by the name of their log.
type logs map[string][]segment.Record

// A crash is the files that an import leaves when it is killed.
type crash struct {
	name string
	// old is the suffix of the name that the old file has, unless that is removed.
	old     string
	removed bool
	// folder is the suffix of the name of the new folder, if fill makes one.
	folder string
	// fill makes the folder from the files of a whole import.
	fill func(t *testing.T, folder string, whole map[string][]byte)
}

var crashes = []crash{
	{name: "before it began"},
	{name: "with an empty folder", folder: importing, fill: func(t *testing.T, folder string, _ map[string][]byte) {
		writeFiles(t, folder, nil)
	}},
	{name: "with an empty format file", folder: importing, fill: func(t *testing.T, folder string, _ map[string][]byte) {
		writeFiles(t, folder, map[string][]byte{"format": nil})
	}},
	{name: "in the middle of a write", folder: importing, fill: func(t *testing.T, folder string, whole map[string][]byte) {
		torn := map[string][]byte{}
		for name, data := range whole {
			torn[name] = data[:len(data)-len(data)/8]
		}
		writeFiles(t, folder, torn)
	}},
	{name: "after the copy", folder: importing, fill: writeFiles},
	{name: "after the file was renamed", old: imported, folder: importing, fill: writeFiles},
	{name: "after the folder was renamed", old: imported, fill: writeFiles},
	{name: "after the file was removed", removed: true, fill: writeFiles},
}

func TestImportSurvivesACrashAtEachStep(t *testing.T) {
	for _, fixture := range []string{
		"../../internal/spool/testdata/format1.db.gz",
		"../../internal/spool/testdata/format2.db.gz",
		"../../e2e/frozen/testdata/v1/buffer.db.gz",
	} {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			old := unzip(t, fixture)
			crashAtEachStep(t, old, recordsOf(t, old))
		})
	}
	t.Run("several groups", func(t *testing.T) {
		old, want := largeBuffer(t)
		crashAtEachStep(t, old, want)
	})
}

func TestImportThatWasCutShortKeepsItsFileFromANewerOne(t *testing.T) {
	old := unzip(t, "../../internal/spool/testdata/format1.db.gz")
	path := filepath.Join(t.TempDir(), "buffer.db")
	testkit.Must(t, os.WriteFile(path+imported, old, 0o600))
	writeFiles(t, path+importing, importedFiles(t, old))
	oldbuffer.Write(t, path, nil) // as a relay of the earlier release would

	_, err := Open(path, segment.Options{}, slog.New(slog.DiscardHandler))
	if err == nil || !strings.Contains(err.Error(), path+imported) {
		t.Fatalf("got %v, want an error that says where the messages are", err)
	}
	testkit.Must(t, os.Remove(path))
	if got, want := readBuffer(t, path), recordsOf(t, old); !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%vand not\n%v", got, want)
	}
}

func crashAtEachStep(t *testing.T, old []byte, want logs) {
	whole := importedFiles(t, old)
	for _, c := range crashes {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "buffer.db")
			if !c.removed {
				testkit.Must(t, os.WriteFile(path+c.old, old, 0o600))
			}
			if c.fill != nil {
				c.fill(t, path+c.folder, whole)
			}
			for _, start := range []string{"first", "second"} {
				if got := readBuffer(t, path); !reflect.DeepEqual(got, want) {
					t.Fatalf("the %s start finds\n%vand not\n%v", start, got, want)
				}
			}
			entries, err := os.ReadDir(filepath.Dir(path))
			testkit.Must(t, err)
			if len(entries) != 1 {
				t.Errorf("more than the buffer is left: %v", entries)
			}
		})
	}
}

// largeBuffer returns a file that takes more than one group to import, and the logs that it must become.
func largeBuffer(t *testing.T) ([]byte, logs) {
	const count = 60
	queues := []struct {
		old spool.Queue
		log string
	}{{"queued:in", "from.in"}, {"held:out", "to.out"}, {"queued:other", "from.other"}}
	var records []*spool.Record
	want := logs{}
	for i := range count {
		queue := queues[i%len(queues)]
		r := segment.Record{
			Key:     uint64(i % 4),
			At:      int64(1e18 + i),
			Payload: fmt.Appendf(nil, `{"id":"m%d","body_text":%q}`, i, strings.Repeat("x", importGroup*5/4/count)),
		}
		switch {
		case queue.log == "to.out":
			r.Route, r.BeforeSecrets = "all", i%2 == 0
		case i%2 == 0:
			r.Done = []segment.Mark{{Route: "all", Destination: "out"}, {Route: "failed"}}
		}
		if r.Key != 0 {
			r.Order = segment.ByTemplate
		}
		want[queue.log] = append(want[queue.log], r)
		records = append(records, &spool.Record{
			Ref: spool.Ref{Queue: queue.old, Seq: uint64(i + 1)}, Key: r.Key, At: time.Unix(0, r.At),
			Route: r.Route, BeforeSecrets: r.BeforeSecrets, Message: r.Payload, Done: r.Done,
		})
	}
	path := filepath.Join(t.TempDir(), "buffer.db")
	oldbuffer.Write(t, path, records)
	old, err := os.ReadFile(path)
	testkit.Must(t, err)
	return old, want
}

// recordsOf returns what an old file holds. The tests of package spool hold its reader to the fixtures.
func recordsOf(t *testing.T, old []byte) logs {
	all := logs{}
	add := func(r spool.Record) error {
		name, record := r.Converted()
		record.Payload = bytes.Clone(record.Payload)
		all[name] = append(all[name], record)
		return nil
	}
	testkit.Must(t, spool.Read(writeOld(t, old), add, func([]byte) error { return segment.ErrUnreadable }))
	if len(all) == 0 {
		t.Fatal("the fixture has no records")
	}
	return all
}

// importedFiles returns the files of the folder that an old file becomes, by name.
func importedFiles(t *testing.T, old []byte) map[string][]byte {
	path := writeOld(t, old)
	testkit.Must(t, open(t, path).Close())
	entries, err := os.ReadDir(path)
	testkit.Must(t, err)
	files := map[string][]byte{}
	for _, e := range entries {
		files[e.Name()], err = os.ReadFile(filepath.Join(path, e.Name()))
		testkit.Must(t, err)
	}
	return files
}

func open(t *testing.T, path string) segment.Store {
	store, err := Open(path, segment.Options{Report: func(err error) { t.Error(err) }}, slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	return store
}

// readBuffer opens a buffer as a relay does, and finishes nothing.
func readBuffer(t *testing.T, path string) logs {
	store := open(t, path)
	all := logs{}
	for _, name := range store.Names() {
		log := store.Log(name)
		entries, err := log.Take(log.Len(), segment.Never)
		testkit.Must(t, err)
		for _, e := range entries {
			r, err := log.Read(e.Position)
			testkit.Must(t, err)
			all[name] = append(all[name], r)
		}
	}
	testkit.Must(t, store.Close())
	return all
}

func (l logs) String() string {
	var lines []string
	for name, records := range l {
		for i, r := range records {
			lines = append(lines, fmt.Sprintf("%s %02d: key %d, at %d, route %q, before secrets %t, done %v, %.30s\n",
				name, i, r.Key, r.At, r.Route, r.BeforeSecrets, r.Done, r.Payload))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func writeOld(t *testing.T, old []byte) (path string) {
	path = filepath.Join(t.TempDir(), "buffer.db")
	testkit.Must(t, os.WriteFile(path, old, 0o600))
	return path
}

func writeFiles(t *testing.T, folder string, files map[string][]byte) {
	testkit.Must(t, os.Mkdir(folder, 0o700))
	for name, data := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
}

func unzip(t *testing.T, path string) []byte {
	packed, err := os.ReadFile(path)
	testkit.Must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	testkit.Must(t, err)
	data, err := io.ReadAll(r)
	testkit.Must(t, err)
	return data
}
