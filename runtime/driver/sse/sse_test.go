package sse

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func events(r io.Reader) (got []string) {
	p := parser{in: bufio.NewReaderSize(r, 16), limit: 10}
	_ = p.each("/", func(m *message.Message) { // it always ends with the input
		got = append(got, fmt.Sprintf("%s %s %q", p.id, m.Subject, m.Body()))
	}, func() bool {
		got = append(got, p.id+" LARGE")
		return true
	})
	return got
}

func TestParser(t *testing.T) {
	for input, want := range map[string]string{
		"\ufeffdata: a\r\ndata:b\r\r: note\n\ndata\n\n":                          ` / "a\nb"| / ""`,
		"id: 1\nevent: x\n\ndata:  a\n\nid: 2\x00\nevent: y\ndata: b\n\n":        `1 / " a"|1 y "b"`,
		"id: 1\ndata: 12345\ndata: 12345\n\nid\ndata: 1234567890\n\ndata: cut\n": `1 LARGE| / "1234567890"`,
		"data: " + strings.Repeat("x", 9000) + "\nid: 7\n\ndata: a\n\n":          `7 LARGE|7 / "a"`,
	} {
		if got := strings.Join(events(strings.NewReader(input)), "|"); got != want {
			t.Errorf("%.80q: got %s, want %s", input, got, want)
		}
	}
}

// However the stream is cut into reads, it says the same; and any body survives being served.
func FuzzParser(f *testing.F) {
	f.Add("\ufeffid: 1\r\ndata: a\r\n\r\ndata\r\r")
	f.Add("a\r\nb\r")
	f.Fuzz(func(t *testing.T, input string) {
		if whole, slow := events(strings.NewReader(input)), events(iotest.OneByteReader(strings.NewReader(input))); !slices.Equal(whole, slow) {
			t.Errorf("%q or %q", whole, slow)
		}
		want := fmt.Sprintf(" / %q", strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(input))
		if got := events(strings.NewReader("data: " + dataLines.Replace(input) + "\n\n")); len(input) <= 10 && !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %s", got, want)
		}
	})
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		files, keys := testkit.NewTLS(t), settings.SSE{WebListen: settings.WebListen{Listen: rig.FreeAddress(t)}}
		d := New(keys, auth.TLS(*files.Server())).(*destination)
		return drivertest.Pair{
			Destination: func() driver.Destination { return d },
			Source: func() driver.Source {
				return Subscribe(settings.SSESubscribe{
					URL: "https://" + rig.FreeAddress(t), FailoverURLs: []string{"https://" + keys.Listen},
					Reconnect: settings.Reconnect{Backoff: time.Millisecond}, WebClient: settings.WebClient{TLS: files.Client()},
				})
			},
			Interrupt: func() {
				d.hub.mu.Lock()
				defer d.hub.mu.Unlock()
				for c := range d.hub.clients {
					c.conn.Close()
				}
			},
		}
	})
}

func TestSubscriberResumesAfterItsLastEvent(t *testing.T) {
	asked := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("Last-Event-Id")
		w.Header().Set("Content-Type", contentType+"; charset=utf-8")
		fmt.Fprint(w, "retry: 20\nid: 1\ndata: a\n\nid: 2\ndata: too long\n\nid: 3\ndata: cut")
	}))
	defer server.Close()
	in := drivertest.NewIntake()
	in.Source.MaxBodyBytes = 4
	stop := drivertest.Start(t, Subscribe(settings.SSESubscribe{URL: server.URL + "/feed?key=private", Reconnect: settings.Reconnect{Backoff: time.Hour, Jitter: "none"}}), in)
	defer stop()
	if url, _ := in.Next(t).Attributes.Get("url"); url.Text() != server.URL+"/feed" {
		t.Errorf("the attribute url is %s", url.Text())
	}
	if first, second := <-asked, <-asked; first != "" || second != "2" {
		t.Errorf("asked after %q and then after %q", first, second)
	}
}

// steps is a [driver.Reserver] that notes what it is asked.
type steps []string

func (s *steps) Reserve(_ context.Context, bytes int) (func(), error) {
	*s = append(*s, fmt.Sprint("reserve ", bytes>>10))
	return func() { *s = append(*s, "release") }, nil
}

func TestOnlyASilentStreamIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		body := watchedBody{r, func() { w.CloseWithError(errSilent) }}
		go fmt.Fprint(w, "ab")
		for range 2 {
			_, err := body.Read(make([]byte, 1))
			testkit.Must(t, err)
			time.Sleep(2 * idleLimit) // the relay is full
		}
		began := time.Now()
		if _, err := body.Read(make([]byte, 1)); !errors.Is(err, errSilent) || time.Since(began) != idleLimit {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestOnlyALargeEventHoldsRoom(t *testing.T) {
	line := "data: " + strings.Repeat("x", driver.SmallBody/2) + "\n"
	var noted steps
	p := parser{in: bufio.NewReader(strings.NewReader(line + "\n" + line + line + line + "\n" + line + line)), limit: 10 << 20, ctx: t.Context()}
	p.claim.Space = driver.SpaceInBuffer(drivertest.Host(t, "in"), &noted)
	_ = p.each("/", func(*message.Message) { noted = append(noted, "take") }, nil) // it ends with the input
	if got := strings.Join(noted, ", "); got != "take, reserve 256, take, release, reserve 256, release" {
		t.Errorf("got %s", got)
	}
}

func TestPostedStreamSucceedsOnlyIfItsEventsDo(t *testing.T) {
	address, in := rig.FreeAddress(t), drivertest.NewIntake()
	drivertest.Start(t, Listen(settings.WebListen{Listen: address}), in)
	for want, settle := range map[int]func(drivertest.Arrival){200: drivertest.Arrival.Ack, 503: drivertest.Arrival.Nack} {
		answer := rig.PostLater(t, "http://"+address, "data: a\n\ndata: b\n\n", "Content-Type", contentType)
		in.Next(t).Ack()
		settle(in.Next(t))
		if answer().Code != want {
			t.Errorf("the answer is not %d", want)
		}
	}
}

func TestOnlyAReaderThatIsFarBehindIsCutOff(t *testing.T) {
	address := rig.FreeAddress(t)
	d := drivertest.Open(t, New(settings.SSE{WebListen: settings.WebListen{Listen: address}})).(*destination)
	resp, err := http.Get("http://" + address)
	testkit.Must(t, err)
	defer resp.Body.Close()
	const burst = 5000
	for range burst {
		testkit.Must(t, drivertest.Deliver(t, d, "x"))
	}
	p := parser{in: bufio.NewReader(resp.Body), limit: 10}
	for i := range burst {
		if _, _, err := p.next(); err != nil {
			t.Fatalf("after %d events: %v", i, err)
		}
	}
	for range 48 {
		testkit.Must(t, drivertest.Deliver(t, d, strings.Repeat("x", 1<<20)))
	}
	d.hub.mu.Lock()
	defer d.hub.mu.Unlock()
	if len(d.hub.clients) > 0 {
		t.Error("a client that does not read is still served")
	}
}

func TestListedOriginsMaySubscribe(t *testing.T) {
	const listed = "https://app.example.com"
	address := rig.FreeAddress(t)
	drivertest.Open(t, New(settings.SSE{WebListen: settings.WebListen{Listen: address}, AllowOrigins: []string{listed}}))
	for _, c := range []struct {
		method, origin, allowed string
		code                    int
	}{{"OPTIONS", listed, listed, 204}, {"HEAD", listed, listed, 200}, {"OPTIONS", "https://other.example.com", "", 403}, {"HEAD", "https://other.example.com", "", 200}} {
		a, err := rig.Do(c.method, "http://"+address, nil, "Origin", c.origin)
		if err != nil || a.Code != c.code || a.Header.Get("Access-Control-Allow-Origin") != c.allowed {
			t.Errorf("%+v: got %d %v, %v", c, a.Code, a.Header, err)
		}
	}
}
