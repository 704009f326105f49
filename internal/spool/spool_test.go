package spool_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	. "github.com/hikyakuc/hikyakuc/internal/spool" //nolint:revive // the helper that writes files imports it too
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/oldbuffer"
)

func samples(n int) (records []*Record) {
	for i := range n {
		r := &Record{Ref: Ref{Queue: "queued:in", Seq: uint64(i + 1)}, Key: uint64(i % 3), At: time.Unix(1e9, int64(i)), InOrder: i%2 == 0}
		r.Message = fmt.Appendf(nil, `{"id":"m%d","source":"in","body_text":%q}`, i, strings.Repeat("x", i*97%6000))
		if i >= n/2 {
			r.Queue, r.Route, r.BeforeSecrets = "held:out", "all", i%2 == 1
		}
		records = append(records, r)
	}
	return records
}

func write(t testing.TB, path string, records []*Record) []byte {
	oldbuffer.Write(t, path, records)
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return data
}

func salvage(t *testing.T, data []byte) (records []*Record, found segment.Findings) {
	path := filepath.Join(t.TempDir(), "buffer.db")
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	found, err := Salvage(path, func(r Record) error {
		r.Message = bytes.Clone(r.Message)
		records = append(records, &r)
		return nil
	})
	if err != nil && !strings.Contains(err.Error(), "it has format") {
		t.Fatal(err)
	}
	found.Damage = cmp.Or(found.Damage, err)
	slices.SortFunc(records, bySeq)
	return records, found
}

// The fixtures must never be written again: they stand for the files that users have.
func TestEveryFormatOpens(t *testing.T) {
	opens(t, "testdata/format1.db.gz", samples(6))
	opens(t, "testdata/format2.db.gz", append(samples(6), &Record{Ref: Ref{Queue: "held:out", Seq: 7}, At: time.Unix(1e9, 0), Message: []byte("\xffHKB")}))
}

func opens(t *testing.T, fixture string, want []*Record) {
	path := filepath.Join(t.TempDir(), "buffer.db")
	packed, err := os.ReadFile(fixture)
	testkit.Must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	testkit.Must(t, err)
	data, err := io.ReadAll(r)
	testkit.Must(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	want[0].Done = []segment.Mark{{Route: "all", Destination: "out"}}
	var got []*Record
	testkit.Must(t, Read(path, func(r Record) error {
		r.Message = bytes.Clone(r.Message)
		got = append(got, &r)
		return nil
	}, func([]byte) error { return errors.New("a frame is unreadable") }))
	slices.SortFunc(got, bySeq)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v", fixture, got)
	}
}

func bySeq(a, b *Record) int { return cmp.Compare(a.Seq, b.Seq) }

func TestVersionOfAnyLengthIsDamage(t *testing.T) {
	data := write(t, filepath.Join(t.TempDir(), "buffer.db"), samples(2))
	// The lengths of a key and of its value stand before them.
	data = bytes.ReplaceAll(data, []byte("\x01\x00\x00\x00version1"), []byte("\x01\x00\x00\x30version1"))
	if got, found := salvage(t, data); len(got) != 2 || !errors.Is(found.Damage, segment.ErrDamaged) {
		t.Errorf("found %d records, and %+v", len(got), found)
	}
}

// Whatever page is lost, the records outside it are found, and nothing is made up.
func TestSalvageAfterLosingAnyPage(t *testing.T) {
	want := samples(40)
	whole := write(t, filepath.Join(t.TempDir(), "buffer.db"), want)
	whole = whole[:min(len(whole), len(bytes.TrimRight(whole, "\x00"))+8192)]
	const page = 4096
	for at := 2 * page; at+page <= len(whole); at += page {
		zeroed := bytes.Clone(whole)
		clear(zeroed[at : at+page])
		for _, data := range [][]byte{zeroed, whole[:at]} {
			intact := slices.DeleteFunc(slices.Clone(want), func(r *Record) bool { return !bytes.Contains(data, oldbuffer.Frame(r)) })
			got, found := salvage(t, data)
			if len(got) != len(intact) || len(got) > 0 && !reflect.DeepEqual(got, intact) {
				t.Errorf("at %d: found %d of %d intact records", at, len(got), len(intact))
			}
			if len(got) < len(want) && found == (segment.Findings{}) {
				t.Errorf("at %d: the loss went unnoticed", at)
			}
		}
	}
}

// Whatever is overwritten, salvage ends, makes nothing up, and loses nothing unnoticed.
func FuzzSalvage(f *testing.F) {
	want := samples(24)
	whole := write(f, filepath.Join(f.TempDir(), "buffer.db"), want)
	page := os.Getpagesize()
	pages := len(bytes.TrimRight(whole, "\x00"))/page + 1
	const countAt, childAt = 10, 24 // in a page: the number of its elements, and the first child of a branch
	for number := range pages {
		f.Add(uint8(number), uint16(countAt), []byte{0})
		f.Add(uint8(number), uint16(countAt), []byte{1})
		f.Add(uint8(number), uint16(childAt), []byte{byte(2 + number)}) // a link to itself
	}
	f.Fuzz(func(t *testing.T, number uint8, offset uint16, damage []byte) {
		data := bytes.Clone(whole[:pages*page])
		copy(data[(2+int(number)%(pages-2))*page+int(offset)%page:], damage) // the first two say which is the last commit
		got, found := salvage(t, data)
		for _, r := range got {
			if !slices.ContainsFunc(want, func(w *Record) bool { return reflect.DeepEqual(r, w) }) {
				t.Errorf("made up %+v", r)
			}
		}
		if len(got) != len(want) && found == (segment.Findings{}) {
			t.Errorf("found %d of %d records, and no damage", len(got), len(want))
		}
	})
}
