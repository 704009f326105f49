package inbound

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const maxBody = 10 << 20

// dial sends the start of a request, and leaves the connection open.
func (d *door) dial(start string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.url, "http://"))
	testkit.Must(d.t, err)
	d.t.Cleanup(func() { conn.Close() })
	testkit.Must(d.t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.WriteString(conn, start)
	testkit.Must(d.t, err)
	return conn
}

func statusLine(t *testing.T, conn net.Conn) string {
	t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.Must(t, err)
	return resp.Status
}

func announce(length int) string {
	return fmt.Sprintf("POST /open HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", length)
}

// staysWell checks that small and large messages get through, and that memory has stayed within a bound.
func (d *door) staysWell(megabytes int64) {
	d.t.Helper()
	answered(d.t, d.post("/open", "small"), 200, "delivered")
	answered(d.t, d.post("/open", strings.Repeat("x", 5<<20)), 200, "delivered")
	peak := d.PeakMemory()
	d.t.Logf("peak memory: %d MB", peak/1e6)
	if peak > megabytes*1e6 && !rig.Race {
		d.t.Errorf("that is over %d MB", megabytes)
	}
}

// crowd makes n requests at once, with ordinary ones among them, and counts the codes of the n.
func (d *door) crowd(n int, path string, body func() io.Reader, headers ...string) map[int]int {
	var callers sync.WaitGroup
	var mu sync.Mutex
	codes := map[int]int{}
	for range n {
		callers.Go(func() {
			a, _ := rig.Do(http.MethodPost, d.url+path, body(), headers...) // the code is 0 if it was cut off while sending
			mu.Lock()
			defer mu.Unlock()
			codes[a.Code]++
		})
	}
	for range 20 {
		answered(d.t, d.post("/open", "meanwhile"), 200, "delivered")
	}
	callers.Wait()
	return codes
}

func TestSlowCallersAreCutOffAndTakeNoRoom(t *testing.T) {
	t.Parallel()
	d := start(t)
	var slow []net.Conn
	for range 100 {
		slow = append(slow, d.dial(""), d.dial("POST /open HTTP/1.1\r\nHo"), d.dial(announce(100)+"x"), d.dial(announce(maxBody)+"x"))
	}
	d.staysWell(64)
	for _, conn := range slow {
		text, err := io.ReadAll(conn)
		testkit.Must(t, err)
		if len(text) > 0 && !strings.HasPrefix(string(text), "HTTP/1.1 400") {
			t.Fatalf("answered %s", text)
		}
	}
	equal(t, "deliveries", len(d.api.Requests()), 2)
}

func TestOversizedRequestsAreRefusedInBoundedMemory(t *testing.T) {
	t.Parallel()
	d := start(t)
	equal(t, "announced", statusLine(t, d.dial(announce(1<<40))), "413 Request Entity Too Large")
	equal(t, "headers", d.post("/open", "x", "X-Long", strings.Repeat("x", 70<<10)).Code, 431)
	body := strings.Repeat("x", maxBody+1)
	codes := d.crowd(24, "/open", func() io.Reader { return chunked(body) })
	if codes[413] == 0 || codes[413]+codes[503]+codes[0] != 24 {
		t.Errorf("answers: %v", codes)
	}
	d.staysWell(128)
}

func TestCompressionBombsCostNoMemory(t *testing.T) {
	t.Parallel()
	d := start(t)
	bomb := strings.Repeat(testkit.Gzip(strings.Repeat("0", 1<<20)), 50)
	equal(t, "refused", d.crowd(40, "/open", func() io.Reader { return strings.NewReader(bomb) }, "Content-Encoding", "gzip")[413], 40)
	d.staysWell(64)
}

func TestDeepNestingIsNotJSON(t *testing.T) {
	t.Parallel()
	d := start(t)
	deep := strings.Repeat(`{"a":`, 10_001) + "1" + strings.Repeat("}", 10_001)
	equal(t, "refused", d.crowd(40, "/checked", func() io.Reader { return strings.NewReader(deep) })[422], 40)
	answered(t, d.post("/checked", strings.Repeat("[", 2<<20)), 422, "dead_lettered")
	answered(t, d.post("/checked", `{"a":[[1]]}`), 200, "delivered")
	d.staysWell(128)
}

func TestBodiesAroundEachThresholdArriveWhole(t *testing.T) {
	t.Parallel()
	d := start(t)
	var numbers strings.Builder
	for n := uint32(1); numbers.Len() < 400<<10; n = n*1664525 + 1013904223 {
		fmt.Fprint(&numbers, n)
	}
	for _, size := range []int{0, 64 << 10, 64<<10 + 1, 64<<10 + 2, 128<<10 + 1, 400 << 10} {
		text := numbers.String()[:size]
		for encoding, sent := range map[string]string{"": text, "gzip": testkit.Gzip(text)} {
			for _, body := range []io.Reader{strings.NewReader(sent), chunked(sent)} {
				a, err := rig.Do(http.MethodPost, d.url+"/open", body, "Content-Encoding", encoding)
				testkit.Must(t, err)
				answered(t, a, 200, "delivered")
				if got := d.api.Bodies(); got[len(got)-1] != text {
					t.Errorf("%d bytes, encoding %q, from a %T: the body differs", size, encoding, body)
				}
			}
		}
	}
}
