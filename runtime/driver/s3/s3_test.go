package s3

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/runtime/charset"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

func input(t *testing.T, b *awstest.Bucket, keys settings.BucketInput) settings.S3Input {
	keys.Bucket, keys.Interval = awstest.BucketName, cmp.Or(keys.Interval, 10*time.Millisecond)
	keys.After = cmp.Or(keys.After, "delete")
	return settings.S3Input{BucketInput: keys, Retry: settings.Retry{Backoff: time.Millisecond}, AWS: awstest.Keys(t, b.URL)}
}

func output(t *testing.T, b *awstest.Bucket, keys settings.BucketOutput, batch *settings.Batch) driver.Destination {
	keys.Bucket = awstest.BucketName
	return Destination(settings.S3Output{BucketOutput: keys, AWS: awstest.Keys(t, b.URL)}, batch)
}

func start(t *testing.T, keys settings.S3Input, splitter transform.Split, limit settings.Size) (*drivertest.Intake, func()) {
	in := drivertest.NewIntake()
	in.Source.MaxBodyBytes = limit
	return in, drivertest.Start(t, Source(keys, splitter), in)
}

// take acks n messages, and returns each as the attribute that is named, a colon and its body.
func take(t *testing.T, in *drivertest.Intake, n int, attribute string) (got []string) {
	t.Helper()
	for range n {
		a := in.Next(t)
		a.Ack()
		v, _ := a.Attributes.Get(attribute)
		got = append(got, fmt.Sprintf("%s%v:%.30s", a.Buried, v.Any(), a.Body()))
	}
	return got
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %.60q, want %.60q", got, want)
	}
}

// A guard counts a bucket's listings, and lets a test answer requests in its place.
type guard struct {
	listings  atomic.Int64
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler) bool
}

func (g *guard) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			g.listings.Add(1)
		}
		if g.intercept == nil || !g.intercept(w, r, next) {
			next.ServeHTTP(w, r)
		}
	})
}

// quiet fails if some more polls bring a message.
func (g *guard) quiet(t *testing.T, in *drivertest.Intake) {
	t.Helper()
	for goal, deadline := g.listings.Load()+4, time.Now().Add(drivertest.Patience); g.listings.Load() < goal; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("polling has stopped")
		}
	}
	if len(in.Arrivals) > 0 {
		t.Errorf("%q came", take(t, in, 1, "s3.key"))
	}
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		b := awstest.NewBucket(t, nil)
		return drivertest.Pair{
			Source: func() driver.Source {
				return Source(input(t, b, settings.BucketInput{Split: settings.SplitLines}), nil)
			},
			Destination: func() driver.Destination { return output(t, b, settings.BucketOutput{}, nil) },
			Interrupt:   b.CloseClientConnections, Redelivers: true, Headers: true,
		}
	})
}

func TestEveryPageIsRead(t *testing.T) {
	b := awstest.NewBucket(t, nil)
	var want []string
	for n := range 2500 {
		name := fmt.Sprintf("in/%04d", n)
		b.Put(name, "same")
		want = append(want, name)
	}
	b.Put("in/folder/", "")
	b.Put("other", "x")
	in, stop := start(t, input(t, b, settings.BucketInput{Prefix: "in/", Interval: time.Hour}), nil, 0)
	got, ids := []string{}, map[string]bool{}
	for range want {
		a := in.Next(t)
		a.Ack()
		got, ids[a.ID()] = append(got, a.Subject), true
	}
	stop()
	if !slices.Equal(got, want) || len(ids) != len(want) {
		t.Errorf("%d ids; in order: %t", len(ids), slices.Equal(got, want))
	}
	equal(t, b.Names(), "in/folder/", "other")
}

func TestLines(t *testing.T) {
	g := new(guard)
	b := awstest.NewBucket(t, g.wrap)
	b.Put("a", "\ufeffone\r\n\n \ntoo long for it\nlast")
	b.Put("b", "")
	b.Put("c", strings.Repeat("x", 17<<20)+"\nnext\n")
	b.Put("d", "\xff\xfea\x00\n\x00")
	in, stop := start(t, input(t, b, settings.BucketInput{Split: settings.SplitLines}), nil, 10)
	piece := "too_large1:" + strings.Repeat("x", 30)
	equal(t, take(t, in, 6, "s3.line"), "1:one", "too_large4:too long for it", "5:last", piece, piece, "2:next")
	g.quiet(t, in)
	stop()
	if in.Rejected.Load() != 1 {
		t.Errorf("%d objects were refused", in.Rejected.Load())
	}
	equal(t, b.Names(), "d")
}

func TestJQAndOversize(t *testing.T) {
	g := new(guard)
	b := awstest.NewBucket(t, g.wrap)
	b.Put("a", "[1,2]")
	b.Put("b", "no")
	b.Put("c", "[1,2,3,4,5,6,7]")
	each := transform.SplitJQ(elements)
	in, stop := start(t, input(t, b, settings.BucketInput{Split: ".[]"}), each, 10)
	equal(t, take(t, in, 3, "s3.item"), "1:1", "2:2", "<nil>:no")
	g.quiet(t, in)
	stop()
	if in.Rejected.Load() != 1 {
		t.Errorf("%d objects were refused", in.Rejected.Load())
	}
	equal(t, b.Names(), "c")
}

func TestGzip(t *testing.T) {
	each := transform.SplitJQ(elements)
	list, long := testkit.Gzip("[1,2]"), testkit.Gzip(strings.Repeat("x", 101))
	for how, c := range map[settings.JQ]struct {
		splitter   transform.Split
		want, left []string
	}{
		"":      {nil, []string{"a.gz:[1,2]", "declared:[1,2]", "long:" + long}, []string{"declared-cut", "declared-long"}},
		".[]":   {each, []string{"a.gz:1", "a.gz:2", "declared:1", "declared:2"}, []string{"declared-cut", "declared-long", "long"}},
		"lines": {nil, []string{"a.gz:[1,2]", "declared:[1,2]", "declared-cut:one", "declared-long:" + strings.Repeat("x", 101), "long:" + strings.Repeat("x", 101)}, []string{"declared-cut"}},
	} {
		t.Run(string(how), func(t *testing.T) {
			g := &guard{intercept: func(w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
				if strings.Contains(r.URL.Path, "declared") {
					w.Header().Set("Content-Encoding", "gzip")
				}
				return false
			}}
			b, cut := awstest.NewBucket(t, g.wrap), testkit.Gzip("one\ntw")
			for name, content := range map[string]string{"a.gz": list, "declared": list, "declared-cut": cut[:len(cut)-4], "declared-long": long, "long": long} {
				b.Put(name, content)
			}
			in, stop := start(t, input(t, b, settings.BucketInput{Split: how}), c.splitter, 100)
			var got []string
			for range c.want {
				a := in.Next(t)
				a.Ack()
				got = append(got, a.Subject+":"+a.BodyText())
			}
			equal(t, got, c.want...)
			g.quiet(t, in)
			stop()
			equal(t, b.Names(), c.left...)
		})
	}
}

func TestAfter(t *testing.T) {
	for after, want := range map[string][]string{"delete": nil, "keep": {"a"}, "move": {"done/a"}} {
		t.Run(after, func(t *testing.T) {
			g := new(guard)
			b := awstest.NewBucket(t, g.wrap)
			b.Put("a", "old")
			in, stop := start(t, input(t, b, settings.BucketInput{After: after, MoveTo: "done/"}), nil, 0)
			old := in.Next(t)
			g.quiet(t, in) // it is not read twice while in flight
			b.Put("a", "new")
			fresh := in.Next(t)
			old.Ack()
			g.quiet(t, in)
			equal(t, b.Names(), "a")
			fresh.Nack()
			again := in.Next(t)
			again.Ack()
			if again.ID() != fresh.ID() || again.ID() == old.ID() || again.BodyText() != "new" {
				t.Errorf("%s %s came again as %s", fresh.ID(), again.Body(), again.ID())
			}
			g.quiet(t, in)
			stop()
			equal(t, b.Names(), want...)
		})
	}
}

func TestRefusedDeleteRepeatsNoMessage(t *testing.T) {
	var allowed atomic.Bool
	g := &guard{intercept: func(w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		refused := r.Method == http.MethodDelete && !allowed.Load()
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	}}
	b := awstest.NewBucket(t, g.wrap)
	b.Put("a", "x")
	source, in := Source(input(t, b, settings.BucketInput{}), nil), drivertest.NewIntake()
	drivertest.Start(t, source, in)
	in.Next(t).Ack()
	for source.(driver.Reporter).Health() == nil {
		g.quiet(t, in)
	}
	for allowed.Store(true); b.Names() != nil; {
		g.quiet(t, in)
	}
}

func TestBrokenRequests(t *testing.T) {
	var g guard
	g.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if g.listings.Load() == 1 {
			<-r.Context().Done() // only the timeout and a retry get past this
			return true
		}
		if r.Method != http.MethodGet || r.URL.Query().Has("list-type") {
			return false
		}
		whole := httptest.NewRecorder() // every download is cut short
		next.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(3))
		return true
	}
	b := awstest.NewBucket(t, g.wrap)
	b.Put("a", "one\ntwo\nthree\nfour\n")
	in, _ := start(t, input(t, b, settings.BucketInput{Split: settings.SplitLines, Interval: time.Hour, Timeout: time.Second}), nil, 0)
	equal(t, take(t, in, 4, "s3.size"), "19:one", "19:two", "19:three", "19:four")
}

// The error of a request that gets no answer wraps io.EOF.
func TestHangUpIsNotTheEndOfAnObject(t *testing.T) {
	var mended atomic.Bool
	g := &guard{intercept: func(_ http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if r.Method == http.MethodGet && !r.URL.Query().Has("list-type") && !mended.Load() {
			panic(http.ErrAbortHandler)
		}
		return false
	}}
	b := awstest.NewBucket(t, g.wrap)
	b.Put("a", strings.Repeat("\n", 300<<10)+"last") // too large to be read ahead
	in, _ := start(t, input(t, b, settings.BucketInput{Split: settings.SplitLines}), nil, 0)
	g.quiet(t, in)
	equal(t, b.Names(), "a")
	mended.Store(true)
	equal(t, take(t, in, 1, "s3.key"), "a:last")
}

// elements stands for the jq program .[], on an array of numbers.
func elements(dst []byte, m *message.Message) ([]byte, error) {
	var numbers []int
	err := json.Unmarshal(m.Body(), &numbers)
	for _, n := range numbers {
		dst = fmt.Appendln(dst, n)
	}
	return dst, err
}

func TestLinesInACharset(t *testing.T) {
	b, in := awstest.NewBucket(t, nil), drivertest.NewIntake()
	b.Put("a.gz", testkit.Gzip("caf\xe9\r\n\x80\n"))
	in.Source.Decode = charset.Assuming("windows-1252", nil)
	drivertest.Start(t, Source(input(t, b, settings.BucketInput{Split: "lines"}), nil), in)
	for _, want := range []string{"café", "€"} {
		a := in.Next(t)
		a.Ack()
		if a.BodyText() != want || !a.IsDecoded() {
			t.Errorf("got %q, want %q, marked as decoded", a.Body(), want)
		}
	}
}
