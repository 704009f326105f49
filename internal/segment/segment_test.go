package segment

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func open(t testing.TB, dir string) Store {
	s, err := Open(dir, Options{Report: func(err error) { t.Log(err) }})
	testkit.Must(t, err)
	return s
}

func write(t testing.TB, s Store, appends ...Append) {
	written := make(chan error)
	s.Write(appends, func(err error) { written <- err })
	testkit.Must(t, <-written)
}

func sample(n, size int) Record {
	r := Record{Key: uint64(n % 3), Order: Order(n % 4), At: 1e18 + int64(n), Route: "all", BeforeSecrets: n%2 == 1}
	r.Payload = fmt.Appendf(nil, "%d:%s%s", n, magic, strings.Repeat("x", size))
	if n%4 == 0 {
		r.Done = []Mark{{"all", "out"}, {"other", ""}}
	}
	return r
}

func salvaged(t testing.TB, dir string) (records []Record, found Findings) {
	found, err := Salvage(dir, func(_ string, r Record) error {
		r.Payload = bytes.Clone(r.Payload)
		records = append(records, r)
		return nil
	})
	testkit.Must(t, err)
	return records, found
}

func folderSize(dir string) (size int64) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Through any writes, takes, finishes, rewrites and restarts, a log holds what a list would.
func TestLogKeepsWhatIsUnfinishedInOrder(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		dice, s := rand.New(rand.NewPCG(1, 1)), open(t, dir)
		var want, untaken []Record
		taken := map[int64]Position{}
		for step := range 3000 {
			l := s.Log("to.out")
			switch roll := dice.IntN(100); {
			case roll < 40:
				r := sample(step, dice.IntN(60000))
				write(t, s, Append{Log: l, Record: r})
				want, untaken = append(want, r), append(untaken, r)
			case roll < 55:
				entries, err := l.Take(1+dice.IntN(8), Never-1)
				testkit.Must(t, err)
				for _, e := range entries {
					if e.At != untaken[0].At {
						t.Fatalf("took %d before %d", e.At, untaken[0].At)
					}
					taken[e.At], untaken = e.Position, untaken[1:]
				}
			case roll < 97 && len(taken) > 0:
				i := dice.IntN(len(taken))
				got, err := l.Read(taken[want[i].At])
				testkit.Must(t, err)
				if !reflect.DeepEqual(got, want[i]) {
					t.Fatalf("read %d for %d", got.At, want[i].At)
				}
				l.Finish(taken[want[i].At])
				delete(taken, want[i].At)
				want = slices.Delete(want, i, i+1)
			case roll == 99:
				testkit.Must(t, s.Close())
				s, untaken = open(t, dir), slices.Clone(want)
				clear(taken)
			default:
				time.Sleep(3 * choresPeriod)
			}
			if n := s.Log("to.out").Len(); n != len(want) {
				t.Fatalf("step %d: it holds %d, want %d", step, n, len(want))
			}
		}
		testkit.Must(t, s.Close())
		if got, found := salvaged(t, dir); !reflect.DeepEqual(got, want) || found != (Findings{}) {
			t.Errorf("salvaged %d of %d, and %+v", len(got), len(want), found)
		}
	})
}

func TestStragglersKeepNoMoreThanTheirOwnSpace(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := open(t, dir)
		defer s.Close()
		l, positions := s.Log("to.out"), make([]Position, 2000)
		for i := range positions {
			write(t, s, Append{l, sample(i, 10000), &positions[i]})
		}
		for i, p := range positions {
			if i%100 != 0 {
				l.Finish(p)
			}
		}
		time.Sleep(5 * choresPeriod)
		got, err := l.Read(positions[1500])
		if size := folderSize(dir); size > 300_000 || err != nil || !reflect.DeepEqual(got, sample(1500, 10000)) {
			t.Errorf("the folder has %d bytes, and a straggler gives %v", size, err)
		}
	})
}

func TestTakePassesOverWhatIsNotDueUnlessItHasAKey(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	l := s.Log("to.out")
	write(t, s, Append{Log: l, Record: Record{At: 1, Due: 500}}, Append{Log: l, Record: Record{At: 2, Due: 900, Key: 7}}, Append{Log: l, Record: Record{At: 3, Due: 20}})
	var got []int64
	for _, horizon := range []int64{100, 499, 500} {
		entries, err := l.Take(10, horizon)
		testkit.Must(t, err)
		for _, e := range entries {
			got = append(got, e.At)
		}
		got = append(got, l.NextDue())
	}
	if want := []int64{2, 3, 500, 500, 1, Never}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// oneSegment returns a closed buffer with the samples, and the path and contents of its segment.
func oneSegment(t testing.TB, want []Record) (path string, data []byte) {
	dir := t.TempDir()
	s := open(t, dir)
	for _, r := range want {
		write(t, s, Append{Log: s.Log("to.out"), Record: r})
	}
	testkit.Must(t, s.Close())
	paths, _ := filepath.Glob(filepath.Join(dir, "*"+extension))
	data, err := os.ReadFile(paths[0])
	testkit.Must(t, err)
	return paths[0], data
}

func samples() []Record {
	return []Record{sample(0, 900), sample(1, 900), sample(2, 900), sample(3, 900)}
}

func TestDamageIsToldFromATornWrite(t *testing.T) {
	path, whole := oneSegment(t, samples())
	second := headerSize + len(appendFrame(nil, new(sample(0, 900))))
	zeroed := func(from, to int) []byte { return slices.Concat(whole[:from], make([]byte, to-from), whole[to:]) }
	for name, c := range map[string]struct {
		data              []byte
		found, unreadable int
		damaged           bool
	}{
		"a write that was torn":  {slices.Concat(whole, whole[second:second+100]), 4, 0, false},
		"a sector of bits":       {zeroed(sectorSize, 2*sectorSize), 4, 0, false},
		"a byte in one record":   {zeroed(second+100, second+101), 3, 1, false},
		"the head of one record": {zeroed(second, second+20), 3, 0, true},
		"the header":             {zeroed(0, 10), 4, 0, true},
		"the end":                {whole[:len(whole)-1], 3, 0, true},
		"all but a few bytes":    {whole[:100], 0, 0, true},
	} {
		dir := t.TempDir()
		copied := filepath.Join(dir, filepath.Base(path))
		testkit.Must(t, errors.Join(os.WriteFile(copied, c.data, 0o600), os.WriteFile(filepath.Join(dir, formatFile), []byte("3\n"), 0o600)))
		s, err := Open(dir, Options{Report: func(error) {}})
		if err == nil {
			testkit.Must(t, s.Close())
		} else if after, _ := os.ReadFile(copied); !bytes.Equal(after, c.data) {
			t.Errorf("%s: a damaged file was changed", name)
		}
		got, found := salvaged(t, dir)
		if errors.Is(err, ErrDamaged) != c.damaged || (found.Damage != nil) != c.damaged || len(got) != c.found || found.Unreadable != c.unreadable {
			t.Errorf("%s: opening gave %v, and a search %d records and %+v", name, err, len(got), found)
		}
	}
}

// Whatever is overwritten, a scan makes nothing up, and loses nothing unnoticed.
func FuzzScan(f *testing.F) {
	path, whole := oneSegment(f, samples())
	name, _ := parseFileName(filepath.Base(path))
	f.Add(uint16(headerSize+5), []byte{0xff, 0xff})
	f.Add(uint16(4), []byte{0})
	f.Fuzz(func(t *testing.T, offset uint16, damage []byte) {
		data := bytes.Clone(whole)
		copy(data[int(offset)%len(data):], damage)
		c := scan(data, name)
		for _, s := range c.frames {
			r, _ := decode(data[s.from:s.to])
			if c.finished.has(frameIndex(data[s.from:])) || !slices.ContainsFunc(samples(), func(w Record) bool { return reflect.DeepEqual(r, w) }) {
				t.Errorf("made up %+v, or its end", r)
			}
		}
		if len(c.frames) != len(samples()) && c.damage == nil && c.unreadable == nil {
			t.Errorf("found %d frames, and no damage", len(c.frames))
		}
	})
}

func TestOnlyItsOwnFoldersAndFormatsAreOpened(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	if _, err := Open(dir, Options{}); !errors.Is(err, ErrInUse) {
		t.Errorf("a second opening gave %v", err)
	}
	testkit.Must(t, s.Close())
	testkit.Must(t, os.WriteFile(filepath.Join(dir, formatFile), []byte("4\n"), 0o600))
	_, err := Open(dir, Options{})
	testkit.Contains(t, fmt.Sprint(err), `format "4"`)
	testkit.Must(t, os.Rename(filepath.Join(dir, formatFile), filepath.Join(dir, "notes")))
	_, err = Open(dir, Options{})
	testkit.Contains(t, fmt.Sprint(err), "other files")
}

func TestFolderWithoutItsFormatIsSearched(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	write(t, s, Append{Log: s.Log("to.out"), Record: sample(1, 10)})
	testkit.Must(t, errors.Join(s.Close(), os.Remove(filepath.Join(dir, formatFile))))
	if _, err := Open(dir, Options{}); !errors.Is(err, ErrDamaged) {
		t.Errorf("opening gave %v", err)
	}
	if records, found := salvaged(t, dir); len(records) != 1 || found.Damage == nil {
		t.Errorf("found %d records, and the damage %v", len(records), found.Damage)
	}
}

// The fixture must never be written again: it stands for the buffers that users have.
func TestFormat3Opens(t *testing.T) {
	dir := t.TempDir()
	fixture, _ := fs.Sub(os.DirFS("testdata"), "format3")
	testkit.Must(t, os.CopyFS(dir, fixture))
	s := open(t, dir)
	defer s.Close()
	l := s.Log(s.Names()[0])
	entries, err := l.Take(10, 0)
	testkit.Must(t, err)
	var got []Record
	for _, e := range entries {
		r, err := l.Read(e.Position)
		testkit.Must(t, err)
		got = append(got, r)
	}
	if want := slices.Delete(samples(), 1, 2); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
