package httpfast_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpfast"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpin"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const limit = 200_000

// A door is a running source, with a way to call it.
type door struct {
	*testing.T
	address string
	in      *drivertest.Intake
	stop    func()
}

// onBothServers runs test on a source of each library.
func onBothServers(t *testing.T, test func(*door), options ...auth.Option) {
	t.Parallel()
	for name, listen := range map[string]func(settings.HTTPListen, ...auth.Option) driver.Source{"std": httpin.Listen, "fast": httpfast.Listen} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := &door{T: t, address: rig.FreeAddress(t), in: drivertest.NewIntake()}
			d.in.Source.MaxBodyBytes = limit
			var keys settings.HTTPListen
			keys.Listen, keys.Path = d.address, "/in/"
			d.stop = drivertest.Start(t, listen(keys, options...), d.in)
			test(d)
		})
	}
}

type call struct {
	*door
	net.Conn
	answers *bufio.Reader
}

// call connects and sends text, in which | stands for a line end.
func (d *door) call(text string) call {
	d.Helper()
	conn, err := net.Dial("tcp", d.address)
	if err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(rig.Patience))
	c := call{d, conn, bufio.NewReader(conn)}
	c.send(text)
	return c
}

func (c call) send(text string) {
	c.Helper()
	if _, err := io.WriteString(c, strings.ReplaceAll(text, "|", "\r\n")); err != nil {
		c.Fatal(err)
	}
}

func (c call) want(code int) (http.Header, string) {
	c.Helper()
	resp, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		c.Fatalf("want %d: %v", code, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != code || err != nil {
		c.Fatalf("got %d %s %v, want %d", resp.StatusCode, body, err, code)
	}
	return resp.Header, string(body)
}

// wantEnd waits for the connection to close, with nothing let in.
func (c call) wantEnd() {
	c.Helper()
	rest, err := io.ReadAll(c.answers)
	if err != nil || strings.HasPrefix(string(rest), "HTTP/1.1 2") || len(c.in.Arrivals) > 0 {
		c.Errorf("got %q, %v and %d messages", rest, err, len(c.in.Arrivals))
	}
}

func (d *door) ack(body string) *message.Message {
	d.Helper()
	a := d.in.Next(d)
	a.Ack()
	if a.BodyText() != body {
		d.Errorf("got a body of %d bytes, %.40q; want %.40q", len(a.Body()), a.Body(), body)
	}
	return a.Message
}

const post = "POST /in/ HTTP/1.1|Host: relay|"

func sized(body string) string { return fmt.Sprintf("Content-Length: %d||%s", len(body), body) }

func chunked(pieces ...string) string {
	text := "Transfer-Encoding: chunked||"
	for _, piece := range pieces {
		text += fmt.Sprintf("%x|%s|", len(piece), piece)
	}
	return text + "0||"
}

func TestBodies(t *testing.T) {
	large := strings.Repeat("x", limit)
	onBothServers(t, func(d *door) {
		c := d.call("")
		for _, row := range [][2]string{
			{sized("{}"), "{}"}, {sized("1"), "1"}, {sized(""), ""}, {"|", ""}, {sized(large), large},
			{chunked("a", "bc"), "abc"}, {chunked(), ""}, {chunked(large[:7], large[7:]), large},
			{"Trailer: X-Sum|Transfer-Encoding: chunked||1;ext=1|a|0|X-Sum: 1||", "a"},
			{"Content-Type: multipart/form-data; boundary=b|" + sized("--b--"), "--b--"},
		} {
			c.send(post + row[0])
			d.ack(row[1])
			c.want(200)
		}
	})
}

func TestWhatAMessageKnows(t *testing.T) {
	onBothServers(t, func(d *door) {
		c := d.call("PUT /in//a%2Fb/../c%20d?x=%20&y HTTP/1.1|host: relay|x-two: 1|X-TWO:  2 |Cookie: a=b|Connection: X-Hop|X-Hop: 1|user-agent: me|" + sized("{}"))
		m := d.ack("{}")
		c.want(200)
		c.send(post + "X-Two: this overwrites the library's buffers|" + sized("[]"))
		d.ack("[]")

		got := map[string]string{"subject": m.Subject, "type": m.ContentType()}
		for _, f := range m.Header {
			got[f.Name] += f.Value
		}
		for _, a := range m.Attributes {
			got[a.Key] = a.Value.Text()
		}
		want := map[string]string{
			"subject": "/in//a/b/../c d", "type": "", "X-Two": "12", "Connection": "X-Hop", "User-Agent": "me", "Content-Length": "2",
			"http.method": "PUT", "http.path": "/in//a/b/../c d", "http.query": "x=%20&y", "remote_addr": c.LocalAddr().String(),
		}
		if !maps.Equal(got, want) {
			d.Errorf("got %q\nwant %q", got, want)
		}
	})
}

func TestRefusals(t *testing.T) {
	over := strings.Repeat("x", limit+1)
	onBothServers(t, func(d *door) {
		for request, code := range map[string]int{
			"POST /other HTTP/1.1|Host: relay|" + sized("{}"):  404,
			"POST /in/%zz HTTP/1.1|Host: relay|" + sized("{}"): 400,
			"GET /in/ HTTP/1.1|Host: relay||":                  405,
			"POST /in/ HTTP/1.1|" + sized("{}"):                400,
			"nonsense||":                                       400,

			post + sized(over):                       413,
			post + chunked(over):                     413,
			post + "Content-Length: 999999999999||x": 413,
			post + "X: " + over[:httpport.MaxHeaderBytes] + "|" + sized("{}"): 431,
			post + "Content-Length: 1|" + sized("{}"):                         400,
			post + "Content-Length: -2||{}":                                   400,
			post + "Content-Length: +2||{}":                                   400,
			post + "Content-Length : 2||{}":                                   400,
			post + "Transfer-Encoding: gzip|" + sized("{}"):                   501,
			post + "Transfer-Encoding: identity|" + sized("{}"):               501,
			post + "Transfer-Encoding: chunked|" + chunked("{}"):              501,
			post + "Transfer-Encoding: chunked||zz|{}|0||":                    400,
			post + "Two Words: 1|" + sized("{}"):                              400,
			post + "X: a\x00b|" + sized("{}"):                                 400,
			post + "Host: other|" + sized("{}"):                               400,
			post + "Expect: more|" + sized("{}"):                              417,
			post + "Expect: 100-continue|Content-Length: 999999999||":         413,
		} {
			d.Logf("%.120q", request)
			d.call(request).want(code)
		}
		if len(d.in.Arrivals) > 0 {
			d.Error("a message was let in")
		}
	})
}

func TestLargeHeader(t *testing.T) {
	text := strings.Repeat("x", httpport.MaxHeaderBytes-100)
	onBothServers(t, func(d *door) {
		d.call(post + "X: " + text + "|" + sized("{}"))
		if d.ack("{}").Header.Get("X") != text {
			d.Error("the header was changed")
		}
	})
}

// A length beside chunks is ignored, so no part of a chunk is read as a request.
func TestChunksOutrankALength(t *testing.T) {
	inner := strings.ReplaceAll(post+sized("{}"), "|", "\r\n")
	onBothServers(t, func(d *door) {
		c := d.call(post + "Connection: close|Content-Length: 4|" + chunked(inner))
		if m := d.ack(inner); m.Header.Get("Content-Length") != "" {
			d.Error("the message has the false length")
		}
		c.want(200)
		c.wantEnd()
	})
}

func TestContinue(t *testing.T) {
	onBothServers(t, func(d *door) {
		const asks = "Expect: 100-Continue|Content-Length: 2||"
		d.call(post + asks).want(401)
		d.call("POST / HTTP/1.1|Host: relay|" + asks).want(404)
		c := d.call(post + "Authorization: Bearer token|" + asks)
		c.want(100)
		c.send("{}")
		d.ack("{}")
		c.want(200)
		if n := d.in.Rejected.Load(); n != 1 {
			d.Errorf("%d refusals were counted", n)
		}
	}, auth.Bearer(settings.BearerAuth{Tokens: []string{"token"}}))
}

func TestCutBodyIsNoMessage(t *testing.T) {
	onBothServers(t, func(d *door) {
		for _, cut := range []string{"Content-Length: 9||{}", "Content-Length: 100000||{}", "Content-Length: 100000||" + strings.Repeat("x", 70_000), "Transfer-Encoding: chunked||2|{}|"} {
			c := d.call(post + cut)
			_ = c.Conn.(*net.TCPConn).CloseWrite()
			c.want(400)
			c.wantEnd()
		}
	})
}

func TestSlowCallersAreDropped(t *testing.T) {
	onBothServers(t, func(d *door) {
		patient := d.call(post + sized("{}"))
		a := d.in.Next(d)
		var slow []call
		for _, start := range []string{"", "POST /in", post, post + "Content-Length: 9||", post + "Content-Length: 9||{", post + "Transfer-Encoding: chunked||2|{"} {
			slow = append(slow, d.call(start))
		}
		for _, c := range slow {
			c.wantEnd()
		}
		a.Ack() // the limit is on the caller, and not on the relay
		patient.want(200)
		patient.send(post + sized("[]"))
		d.ack("[]")
	})
}

func TestPipelinedAndOldCallers(t *testing.T) {
	onBothServers(t, func(d *door) {
		c := d.call(post + sized("1") + "GET /in/ HTTP/1.1|Host: relay|" + sized("unread") + "POST /in/ HTTP/1.0|" + sized("2"))
		d.ack("1")
		d.ack("2")
		c.want(200)
		c.want(405)
		c.want(200)
		c.wantEnd()
	})
}

func TestAnswerDoesNotWaitForTheNextRequest(t *testing.T) {
	onBothServers(t, func(d *door) {
		c := d.call(post + sized("1") + post + sized("2"))
		d.ack("1")
		c.want(200)
		d.ack("2")
		c.want(200)
	})
}

func TestPlainCallerOfATLSPortIsTold(t *testing.T) {
	onBothServers(t, func(d *door) {
		if _, body := d.call(post + sized("{}")).want(400); !strings.Contains(body, "HTTPS") {
			d.Errorf("got %q", body)
		}
	}, func(_ *driver.Host, g *auth.Guard) error {
		g.TLS = new(tls.Config)
		return nil
	})
}

func TestPanicEndsOnlyItsRequest(t *testing.T) {
	onBothServers(t, func(d *door) {
		d.call(post + sized("{}")).wantEnd()
		d.call(post + "Expect: 100-continue|Content-Length: 2||").wantEnd()
	}, func(_ *driver.Host, g *auth.Guard) error {
		g.Checks = append(g.Checks, func(auth.Request) (auth.BodyCheck, error) { panic(http.ErrAbortHandler) })
		return nil
	})
}

func TestReply(t *testing.T) {
	large := strings.Repeat("x", 3*httpport.Stride)
	onBothServers(t, func(d *door) {
		c := d.call(post + sized("{}"))
		header := message.Header{{Name: "X-Two", Value: "a=1"}, {Name: "X-Two", Value: "a=2"}, {Name: "Two Words", Value: "1"}, {Name: "X-Text", Value: "a\r\nX-Forged: 1"}}
		d.in.Next(d).Settle(driver.Outcome{Status: driver.Delivered, Reply: &driver.Reply{Status: 201, Header: header, Body: []byte(large)}})
		got, body := c.want(201)
		if body != large || len(got["X-Two"]) != 2 || got["Content-Type"] != nil || got["Server"] != nil || got["X-Forged"] != nil || got["Two Words"] != nil {
			d.Errorf("got %v and %d bytes", got, len(body))
		}
	})
}

func TestCallerThatHangsUpCancelsNothing(t *testing.T) {
	onBothServers(t, func(d *door) {
		d.call(post + sized("{}")).Close()
		d.ack("{}")
	})
}

func TestShutdownAnswersOpenRequests(t *testing.T) {
	onBothServers(t, func(d *door) {
		idle := d.call(post + sized("1"))
		d.ack("1")
		idle.want(200)
		busy := d.call(post + sized("2"))
		a, stopped := d.in.Next(d), make(chan struct{})
		go func() {
			d.stop()
			close(stopped)
		}()
		idle.wantEnd()
		if conn, err := net.Dial("tcp", d.address); err == nil {
			conn.Close()
			d.Error("the port is still open")
		}
		a.Ack()
		busy.want(200)
		busy.wantEnd()
		<-stopped
	})
}

func TestShutdownAtOnce(t *testing.T) { onBothServers(t, func(d *door) { d.stop() }) }
