package sse

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/internal/testkit/tlstest"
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
		files, keys := tlstest.New(t), settings.SSE{WebListen: settings.WebListen{Listen: rig.FreeAddress(t)}}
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

func TestOnlyALargeEventHoldsRoom(t *testing.T) {
	line := "data: " + strings.Repeat("x", smallEvent/2) + "\n"
	var steps []string
	p := parser{in: bufio.NewReader(strings.NewReader(line + "\n" + line + line + line + "\n" + line + line)), limit: 1 << 20}
	p.reserve = func() (func(), error) {
		steps = append(steps, "reserve")
		return func() { steps = append(steps, "release") }, nil
	}
	_ = p.each("/", func(*message.Message) { steps = append(steps, "take") }, nil) // it ends with the input
	if got := strings.Join(steps, " "); got != "take reserve release take reserve release" {
		t.Errorf("got %s", got)
	}
}
