package files

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A bench drives a source a scan at a time, in a folder of its own.
type bench struct {
	*testing.T
	keys    settings.FileInput
	source  *source
	in      *drivertest.Intake
	charset encoding.Encoding
	opened  func() // may be nil
}

func newBench(t *testing.T, keys settings.FileInput) *bench {
	t.Chdir(t.TempDir())
	b := &bench{T: t, keys: keys}
	t.Cleanup(b.stop)
	return b
}

func (b *bench) start() {
	b.Helper()
	s := FromFile(b.keys, b.charset, "").(*source)
	testkit.Must(b, s.Open(drivertest.Host(b, "in")))
	if b.opened != nil {
		b.opened()
	}
	b.source, b.in = s, drivertest.NewIntake()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in, s.limit = b.in, 4096
	testkit.Must(b, s.begin(context.Background()))
}

func (b *bench) stop() {
	if s := b.source; s != nil {
		s.mu.Lock()
		s.release(context.Background())
		s.mu.Unlock()
		b.source = nil
		if s.positions != nil {
			s.close(context.Background())
		}
	}
}

// read returns all that the source has to give now.
func (b *bench) read() (arrivals []drivertest.Arrival) {
	s := b.source
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 3 {
		s.scan(false)
		for more := true; more; {
			more = s.readDue(context.Background())
		}
	}
	for len(b.in.Arrivals) > 0 {
		arrivals = append(arrivals, <-b.in.Arrivals)
	}
	return arrivals
}

// want acks what comes, and checks its bodies.
func (b *bench) want(bodies ...string) []drivertest.Arrival {
	b.Helper()
	arrivals := b.read()
	var got []string
	for _, a := range arrivals {
		a.Ack()
		got = append(got, string(a.Body()))
	}
	if !slices.Equal(got, bodies) {
		b.Fatalf("read %.40q, want %.40q", got, bodies)
	}
	return arrivals
}

func (b *bench) append(name, text string) {
	b.Helper()
	testkit.Must(b, os.MkdirAll(filepath.Dir(name), 0o700))
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	testkit.Must(b, err)
	defer f.Close()
	_, err = f.WriteString(text)
	testkit.Must(b, err)
}

// age makes every file seem long unchanged.
func (b *bench) age() {
	b.source.mu.Lock()
	defer b.source.mu.Unlock()
	for _, f := range b.source.state.Files {
		f.seenAt = f.seenAt.Add(-settleTime)
		f.retryAt = time.Now()
	}
}

func TestLogrotate(t *testing.T) {
	logrotate := testkit.Need(t, "logrotate", "logrotate", "/usr/sbin/logrotate")
	banner := strings.Repeat("#", 2*sampleBytes)
	for _, mode := range []string{"create", "copytruncate", "create\ncompress", "copytruncate\ncompress", "create\ncompress\ndelaycompress"} {
		for _, path := range []string{"app.log", "**/app.log*"} {
			for _, first := range []string{"started", banner} {
				t.Run(fmt.Sprintf("%q %s %d", mode, path, len(first)), func(t *testing.T) {
					b := newBench(t, settings.FileInput{Path: path, Follow: true})
					dir, _ := os.Getwd()
					b.append("conf", fmt.Sprintf("%q {\nrotate 9\n%s\n}\n", filepath.Join(dir, "app.log"), mode))
					rotate := func(last, next string) {
						b.append("app.log", last)
						if out, err := exec.Command(logrotate, "-f", "-s", "state", "conf").CombinedOutput(); err != nil {
							t.Fatalf("%v: %s", err, out)
						}
						time.Sleep(12 * time.Millisecond) // for a later time of modification
						b.append("app.log", first+"\n"+next)
					}
					b.append("app.log", first+"\na\n")
					b.start()
					one := b.want(first, "a")
					rotate("b\n", "c\n")
					if two := b.want("b", first, "c"); one[0].ID() == two[1].ID() {
						t.Error("the first lines of two files have one id")
					}
					b.append("app.log", "d\n")
					unfinished := b.read()
					b.stop()
					rotate("e\n", "f\n")
					rotate("g\n", "h\n")
					b.start()
					if again := b.want("d", "e", first, "f", "g", first, "h"); again[0].IdempotencyKey() != unfinished[0].IdempotencyKey() {
						t.Error("a line that is read again has another key")
					}
					rotate("", "i\n")
					b.want(first, "i")
					b.stop()
					b.start()
					b.want()
				})
			}
		}
	}
}

func TestCopyAndTruncateStepByStep(t *testing.T) {
	b := newBench(t, settings.FileInput{Path: "app.log", Follow: true})
	b.append("app.log.2", "from before the first start\n")
	testkit.Must(t, os.Chtimes("app.log.2", time.Time{}, time.Now().Add(-time.Hour)))
	b.append("app.log", "one\ntwo\n")
	b.start()
	b.want("one", "two")
	time.Sleep(12 * time.Millisecond)
	b.append("app.log.1", "one\nt")
	b.want()
	b.append("app.log.1", "wo\n")
	b.append("app.log", "after the copy\n")
	b.want("after the copy")
	// The writer does not append, and leaves a hole.
	testkit.Must(t, os.WriteFile("app.log", append(make([]byte, 23), "three\n"...), 0o600))
	b.want("three")
}

func TestReusedInodeAndFilesThatBeginAlike(t *testing.T) {
	b := newBench(t, settings.FileInput{Path: "logs/**/*.log", Exclude: []string{"skip*", "logs/old/**"}, Follow: true})
	for _, name := range []string{"logs/a.log", "logs/x/y/b.log", "logs/skip.log", "logs/old/c.log", "logs/a.txt"} {
		b.append(name, "same\n")
	}
	testkit.Must(t, os.Symlink("a.log", "logs/current.log"))
	b.start()
	path, _ := b.want("same", "same")[1].Attributes.Get("file.path")
	testkit.Contains(t, path.Text(), "logs/x/y/b.log")
	b.append("logs/new/d.log", "same\nmore\n")
	b.want("same", "more")
	b.stop()
	testkit.Must(t, os.WriteFile("logs/a.log", []byte("other and longer\n"), 0o600))
	testkit.Must(t, os.Rename("logs/x/y/b.log", "logs/x/y/b.old"))
	b.append("logs/x/y/b.old", "late\nno newline")
	b.start()
	b.want("late", "other and longer")
	b.age()
	b.want("no newline")
}

func TestPositionStaysBeforeWhatIsNotFinished(t *testing.T) {
	b := newBench(t, settings.FileInput{Path: "app.log", Follow: true, Start: "end"})
	b.append("app.log", "old\nha")
	b.opened = func() { b.append("app.log", "lf\ntwo\nthree\n") }
	b.start()
	b.opened = nil
	got := b.read()
	got[0].Ack()
	got[1].Nack()
	got[2].Ack()
	if string(got[0].Body()) != "half" {
		t.Fatalf("began with %q", got[0].Body())
	}
	b.age()
	got = b.read()
	got[1].Ack()
	b.stop()
	b.append("app.log", "four\n")
	b.start()
	line, _ := b.want("two", "three", "four")[0].Attributes.Get("line")
	if line.Float() != 3 {
		t.Errorf("the third line has the number %v", line.Float())
	}
}

func TestMultiline(t *testing.T) {
	keys := settings.FileInput{Path: "app.log", Follow: true}
	keys.Multiline = &settings.Multiline{Starts: `^\S`, MaxWait: time.Hour}
	b := newBench(t, keys)
	b.append("app.log", "a\n at 1\r\n\n at 2\n\nb\n at 3\n")
	b.start()
	b.want("a\n at 1\n\n at 2")
	b.stop()
	long := " " + strings.Repeat("x", 4090)
	b.append("app.log", " at 4\n"+long+"\nc\n")
	b.start()
	b.want("b\n at 3\n at 4", long)
	b.source.maxWait = 0
	b.want("c")
}

func TestRecordsAreFollowedAndResumed(t *testing.T) {
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for name, c := range map[string]struct {
		format string
		parts  [3]string
	}{
		"csv":    {"csv", [3]string{"n;m\n1;\n\"2", "\";\n", "3;\n"}},
		"UTF-16": {"csv", [3]string{"\xff\xfe" + wide("n\tm\r\n1\t\r\n2"), wide("\t\r\n"), wide("3\t\r\n")}},
		"json":   {"json", [3]string{`[{"n":"1","m":""},{"n":`, `"2","m":""}`, `,{"n":"3","m":""}]`}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, settings.FileInput{Path: "in", Follow: true, LineInput: settings.LineInput{Format: c.format}})
			b.append("in", c.parts[0])
			b.start()
			b.want(`{"n":"1","m":""}`)
			b.append("in", c.parts[1])
			b.want(`{"n":"2","m":""}`)
			b.stop()
			b.append("in", c.parts[2])
			b.start()
			b.want(`{"n":"3","m":""}`)
		})
	}
}

func TestGzipThatIsStillBeingWritten(t *testing.T) {
	b := newBench(t, settings.FileInput{Path: "*.gz", Follow: true})
	whole := testkit.Gzip("one\n") + testkit.Gzip("two\nthree")
	b.append("a.gz", whole[:len(whole)-20])
	b.start()
	b.want("one")
	b.append("a.gz", whole[len(whole)-20:])
	b.want("two", "three")
	if n := b.in.Rejected.Load(); n > 0 {
		t.Errorf("%d rejections", n)
	}
}

func TestPositionsOfVersion1(t *testing.T) {
	frozen, err := os.ReadFile("testdata/v1.positions")
	testkit.Must(t, err)
	b := newBench(t, settings.FileInput{Path: "app.log", Follow: true, Positions: "at"})
	b.append("at", string(frozen))
	b.append("app.log.1", "one\ntwo\nthree\n")
	b.start()
	if id := b.want("two", "three")[0].ID(); id != "77REEFZTDM0BY55P5KMC8WN2K6" {
		t.Errorf("the id is %s", id)
	}
}

func TestUnusablePositionsStopTheStart(t *testing.T) {
	b := newBench(t, settings.FileInput{Path: "app.log", Follow: true, Positions: "held"})
	b.start()
	b.append("later", `{"version":2}`)
	b.append("damaged", `{"version":1,"files":[null]}`)
	for path, want := range map[string]string{"held": "cannot claim", "later": "version 2", "damaged": "is damaged", "later/at": "not a directory"} {
		err := FromFile(settings.FileInput{Path: "app.log", Positions: path}, nil, "").Open(drivertest.Host(t, "in"))
		testkit.Contains(t, fmt.Sprint(err), "positions: ", want)
	}
}

func TestCharsetYieldsToAByteOrderMark(t *testing.T) {
	b := newBench(t, settings.FileInput{Path: "*.log", Follow: true})
	b.charset = charmap.Windows1252
	b.append("a.log", "Zo\xeb\n")
	b.append("b.log", "\ufeffZoë\n")
	b.start()
	b.want("Zoë", "Zoë")
}

func BenchmarkIdleScan(b *testing.B) {
	b.Chdir(b.TempDir())
	for i := range 10_000 {
		testkit.Must(b, os.MkdirAll(fmt.Sprint("logs/", i%100), 0o700))
		testkit.Must(b, os.WriteFile(fmt.Sprintf("logs/%d/%d.log", i%100, i), []byte("line\n"), 0o600))
	}
	s := FromFile(settings.FileInput{Path: "logs/**/*.log", Follow: true, Positions: "none"}, nil, "").(*source)
	testkit.Must(b, s.Open(drivertest.Host(b, "in")))
	s.scan(true)
	defer s.release(b.Context())
	for b.Loop() {
		s.scan(false)
	}
}

// A file that held only a banner is the beginning of every other.
func TestACopyGoesToTheFileThatItWasMadeOf(t *testing.T) {
	copyTruncate := func(b *bench, text string) {
		time.Sleep(12 * time.Millisecond) // for a later time of modification
		b.append("app.log.1", text)
		testkit.Must(b, os.WriteFile("app.log", []byte("new\n"), 0o600))
	}
	for name, reusesInode := range map[string]bool{"deleted": false, "inode reused": true} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, settings.FileInput{Path: "app.log", Follow: true})
			b.append("app.log", "banner\n")
			b.start()
			b.want("banner")
			testkit.Must(t, os.Mkdir("away", 0o700))
			testkit.Must(t, os.Rename("app.log", "away/old"))
			b.append("app.log", "banner\none\n")
			b.want("banner", "one")
			b.stop()
			b.start()
			if reusesInode {
				testkit.Must(t, os.Truncate("away/old", 0))
				testkit.Must(t, os.Rename("away/old", "app.log.1"))
			}
			copyTruncate(b, "banner\none\ntwo\n")
			b.want("two", "new")
		})
	}
	t.Run("older than the first start", func(t *testing.T) {
		b := newBench(t, settings.FileInput{Path: "app.log", Follow: true})
		b.append("app.log.2", "banner\nold\n")
		testkit.Must(t, os.Chtimes("app.log.2", time.Time{}, time.Now().Add(-time.Hour)))
		b.append("app.log", "banner\n")
		b.start()
		b.want("banner")
		copyTruncate(b, "banner\none\n")
		b.want("one", "new")
	})
}
