package spool

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func samples(n int) (records []*Record) {
	for i := range n {
		r := &Record{Ref: Ref{Queued("in"), uint64(i + 1)}, Key: uint64(i % 3), At: time.Unix(1e9, int64(i)), InOrder: i%2 == 0}
		if r.Message = fmt.Appendf(nil, `{"id":"m%d","source":"in","body_text":%q}`, i, strings.Repeat("x", i*97%6000)); i >= n/2 {
			r.Queue, r.Route, r.BeforeSecrets = Held("out"), "all", i%2 == 1
		}
		records = append(records, r)
	}
	return records
}

func write(t testing.TB, path string, records []*Record) []byte {
	f, err := Open(path, false)
	testkit.Must(t, err)
	testkit.Must(t, f.Apply(&Change{Put: records, Mark: []Marked{{1, Mark{"all", "out"}}}}))
	testkit.Must(t, f.Close())
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return data
}

func salvage(t *testing.T, data []byte) (records []*Record, found Findings) {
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
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return records, found
}

// The fixtures must never be written again: they stand for the files that users have.
func TestEveryFormatOpens(t *testing.T) {
	opens(t, "testdata/format1.db.gz", samples(6))
	opens(t, "testdata/format2.db.gz", append(samples(6), &Record{Ref: Ref{Held("out"), 7}, At: time.Unix(1e9, 0), Message: []byte(magic)}))
}

func opens(t *testing.T, fixture string, want []*Record) {
	path := filepath.Join(t.TempDir(), "buffer.db")
	packed, err := os.ReadFile(fixture)
	testkit.Must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	testkit.Must(t, err)
	data, err := io.ReadAll(r)
	testkit.Must(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	f, err := Open(path, false)
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.Compact())
	_, err = f.Usage()
	testkit.Must(t, err)
	for _, record := range want {
		testkit.Must(t, f.Read(record.Ref, func(got Record) error {
			if !reflect.DeepEqual(&got, record) {
				t.Errorf("got %+v, want %+v", got, record)
			}
			return nil
		}))
	}
	list, err := f.List(Ref{Queue: Queued("in")}, 2)
	if testkit.Must(t, err); len(list) != 2 || !slices.Equal(list[0].Marks, []Mark{{"all", "out"}}) || list[1].Marks != nil {
		t.Errorf("listed %+v", list)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "buffer.db")
	f, err := Open(path, false)
	testkit.Must(t, err)
	testkit.Must(t, f.update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("3")) }))
	testkit.Must(t, f.Close())
	if _, err := Open(path, false); err == nil || !strings.Contains(err.Error(), `format "3"`) {
		t.Errorf("got %v", err)
	}
}

func TestVersionOfAnyLengthIsDamage(t *testing.T) {
	data := write(t, filepath.Join(t.TempDir(), "buffer.db"), samples(2))
	// The lengths of a key and of its value stand before them.
	data = bytes.ReplaceAll(data, []byte("\x01\x00\x00\x00version2"), []byte("\x01\x00\x00\x30version2"))
	if got, found := salvage(t, data); len(got) != 2 || !errors.Is(found.Damage, ErrDamaged) {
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
			intact := slices.DeleteFunc(slices.Clone(want), func(r *Record) bool { return !bytes.Contains(data, r.encode()) })
			got, found := salvage(t, data)
			if len(got) != len(intact) || len(got) > 0 && !reflect.DeepEqual(got, intact) {
				t.Errorf("at %d: found %d of %d intact records", at, len(got), len(intact))
			}
			if len(got) < len(want) && found == (Findings{}) {
				t.Errorf("at %d: the loss went unnoticed", at)
			}
		}
	}
}

func TestSearchTakesNoMessageForAFrame(t *testing.T) {
	forged, want := samples(3)[2], samples(2)
	want[0].Message = forged.encode()
	data := write(t, filepath.Join(t.TempDir(), "buffer.db"), want)
	clear(data[:2*os.Getpagesize()])
	if got, found := salvage(t, data); !reflect.DeepEqual(got, want) || found.Damage == nil {
		t.Errorf("found %d records, and %+v", len(got), found)
	}
}

func TestRepeatedChangesAreNotDamage(t *testing.T) {
	f, err := Open(filepath.Join(t.TempDir(), "buffer.db"), false)
	testkit.Must(t, err)
	defer f.Close()
	records := samples(6)
	gone := []Ref{records[0].Ref, records[0].Ref, records[5].Ref}
	for range 2 {
		testkit.Must(t, f.Apply(&Change{Put: append(records, records[1]), Remove: gone, SetAside: []Ref{records[4].Ref}}))
		testkit.Must(t, f.Apply(&Change{Remove: gone}))
		testkit.Must(t, f.Compact())
	}
	if usage, err := f.Usage(); err != nil || usage[Queued("in")].Count != 2 || usage[Held("out")].Count != 1 {
		t.Errorf("got %+v, %v", usage, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, r := range samples(3) {
		f.Add(r.encode())
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		_, _ = decode(frame)
		if frame = bytes.Clone(frame); len(frame) >= frameHead { // no mutation would pass the checksum
			binary.BigEndian.PutUint32(frame[len(magic)+4:], crc32.Checksum(frame[frameHead:], castagnoli()))
		}
		if r, err := decode(frame); err == nil {
			if again, err := decode(r.encode()); err != nil || fmt.Sprint(again) != fmt.Sprint(r) {
				t.Errorf("%+v became %+v, %v", r, again, err)
			}
		}
	})
}

// Whatever is overwritten, salvage ends, makes nothing up, and loses nothing unnoticed.
func FuzzSalvage(f *testing.F) {
	want := samples(24)
	whole := write(f, filepath.Join(f.TempDir(), "buffer.db"), want)
	page := os.Getpagesize()
	pages := len(bytes.TrimRight(whole, "\x00"))/page + 1
	for number := range pages {
		f.Add(uint8(number), uint16(countAt), []byte{0})
		f.Add(uint8(number), uint16(countAt), []byte{1})
		f.Add(uint8(number), uint16(pageHead+childAt), []byte{byte(2 + number)}) // a link to itself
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
		if len(got) != len(want) && found == (Findings{}) {
			t.Errorf("found %d of %d records, and no damage", len(got), len(want))
		}
	})
}
