package httpfast_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpfast"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpout"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A sender makes destinations of one library.
type sender struct {
	*testing.T
	engine func(settings.HTTP, ...httpclient.Option) driver.Destination
	secure bool // its peers speak TLS
}

func (s sender) create(keys settings.HTTP) driver.Destination {
	if s.secure {
		return s.engine(keys, trustTestCertificate)
	}
	return s.engine(keys)
}

func onBothClients(t *testing.T, test func(sender)) {
	t.Parallel()
	t.Run("std", func(t *testing.T) { test(sender{T: t, engine: httpout.New}) })
	t.Run("fast", func(t *testing.T) { test(sender{T: t, engine: httpfast.New}) })
	t.Run("fast over TLS", func(t *testing.T) { test(fastOverTLS(t)) })
}

// to returns a destination whose replies are wanted.
func (s sender) to(url, method string) driver.Destination {
	d, h := s.create(settings.HTTP{URL: settings.Template{Text: url}, Method: method}), drivertest.Host(s, "out")
	h.WantReply = true
	if err := d.Open(h); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { d.Close() })
	return d
}

func keyed(body string, header ...message.Field) *message.Message {
	m := message.New([]byte(body))
	m.Header = message.Header(header).Add("Idempotency-Key", "k")
	return m
}

// A peer answers each request with the next text, in which | stands for a line
// end. After a text that ends in $, it hangs up.
type peer struct {
	url   string
	texts chan string
	last  atomic.Pointer[net.Conn]
	conns atomic.Int32
}

func newPeer(s sender, texts ...string) *peer {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { l.Close() })
	p := &peer{url: "http://" + l.Addr().String(), texts: make(chan string, len(texts))}
	if s.secure {
		p.url = "https://" + l.Addr().String()
		l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{testCertificate()}, NextProtos: []string{"http/1.1"}})
	}
	for _, text := range texts {
		p.texts <- strings.ReplaceAll(text, "|", "\r\n")
	}
	close(p.texts)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			p.conns.Add(1)
			accepted := conn
			p.last.Store(&accepted)
			go p.serve(conn)
		}
	}()
	return p
}

func (p *peer) serve(conn net.Conn) {
	defer conn.Close()
	for r := bufio.NewReader(conn); ; {
		req, err := http.ReadRequest(r)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		text, hangUp := strings.CutSuffix(<-p.texts, "$")
		if _, err := io.WriteString(conn, text); err != nil || hangUp {
			return
		}
	}
}

const (
	ok     = "HTTP/1.1 200 OK|"
	second = ok + "Content-Length: 6||second"
)

func TestAnswers(t *testing.T) {
	onBothClients(t, func(s sender) {
		for _, c := range []struct {
			method, answer string
			want           string // the body, or a tag of the error
			conns          int32  // after one more request
		}{
			{"", ok + "Content-Length: 2||hi", "hi", 1},
			{"", ok + "Transfer-Encoding: chunked||1|h|1|i|0|X-Sum: 1||", "hi", 1},
			{"", ok + "|hi$", "hi", 2},
			{"", "HTTP/1.0 200 OK|Content-Length: 2||hi", "hi", 2},
			{"", ok + "Connection: close|Content-Length: 2||hi", "hi", 2},
			{"", "HTTP/1.1 100 Continue||HTTP/1.1 103 Hints|Link: x||" + ok + "Content-Length: 2||hi", "hi", 1},
			{"", ok + "X: " + strings.Repeat("x", 100_000) + "|Content-Length: 2||hi", "hi", 1},
			{"", ok + "Content-Length: 9|Transfer-Encoding: chunked||2|hi|0||", "hi", 1},
			{"", "HTTP/1.1 103 Hints|Link: " + strings.Repeat("x", 5000) + "||" + ok + "Content-Length: 2||hi", "hi", 1},
			{"", strings.Repeat("HTTP/1.1 102 Processing||", 200) + ok + "Content-Length: 2||hi", "hi", 1},
			{"", ok + "Content-Length: 2|Content-Length: 2||hi", "hi", 1},
			{"HEAD", ok + "Content-Length: 2|Content-Length: 2||", "", 1},
			{"", ok + "Trailer: Content-Type|Transfer-Encoding: chunked||2|hi|0||", "hi", 1},
			{"", "HTTP/1.1 200 OK\nContent-Length: 2\n\nhi", "hi", 1},
			{"", "HTTP/1.1 200 OK\nContent-Length: 8\n\na: b||", "a: b\r\n\r\n", 1},
			{"", "HTTP/1.1 101 Switching Protocols|Connection: upgrade|Upgrade: other||", "101", 2},
			{"", "HTTP/1.1 204 No Content||", "", 1},
			{"HEAD", ok + "Content-Length: 2||", "", 1},
			{"", "HTTP/1.1 503 Busy|Content-Length: 2||no", "503", 1},
			{"", "HTTP/1.1 400 Bad|Content-Length: 9||no$", "400", 2},
			{"", ok + "Content-Length: 9||hi$", "no reply", 2},
			{"", ok + "Transfer-Encoding: chunked||2|hi|$", "no reply", 2},
			{"", ok + "Content-Length: 1|Content-Length: 2||hi", "connect", 2},
			{"", ok + "Content-Le$", "connect", 2},
			{"", "SSH-2.0|$", "connect", 2},
			{"", "$", "connect", 2},
		} {
			p := newPeer(s, c.answer, second)
			d := s.to(p.url, c.method)
			ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
			s.Cleanup(cancel)
			var got string
			if reply, err := d.Send(ctx, keyed("{}")); err != nil {
				got = cmp.Or(driver.Classify(err).Tags...)
			} else if reply.Dropped {
				got = "no reply"
			} else if got = string(reply.Body); reply.Header.Get("Content-Type") != "" {
				s.Errorf("%.60q: a content type was made up", c.answer)
			}
			reply, err := d.Send(s.Context(), keyed("{}"))
			if got != c.want || err != nil || c.method == "" && string(reply.Body) != "second" || p.conns.Load() != c.conns {
				s.Errorf("%.60q: got %q, then %v on %d connections; want %q on %d", c.answer, got, err, p.conns.Load(), c.want, c.conns)
			}
		}
	})
}

func TestRequestOnTheWire(t *testing.T) {
	onBothClients(t, func(s sender) {
		for _, body := range []string{"", "{}", strings.Repeat("x", 60_000), strings.Repeat("x", 1<<20)} {
			sink := rig.NewSink(s)
			m := keyed(body, message.Field{Name: "X-Two", Value: "1"}, message.Field{Name: "X-Two", Value: "2"})
			if _, err := s.to(sink.URL+"//a/../b%2F?q=%20", "").Send(s.Context(), m); err != nil {
				s.Fatal(err)
			}
			got := sink.Await(1)[0]
			want := http.Header{"X-Two": {"1", "2"}, "Idempotency-Key": {"k"}, "User-Agent": {"hikyaku"}, "Content-Length": {fmt.Sprint(len(body))}}
			if got.Body != body || got.Target != "//a/../b%2F?q=%20" || "http://"+got.Host != sink.URL || !reflect.DeepEqual(got.Header, want) {
				s.Errorf("got %s %s %v and %d bytes", got.Host, got.Target, got.Header, len(got.Body))
			}
		}
	})
}

func TestRedirects(t *testing.T) {
	onBothClients(t, func(s sender) {
		other := rig.NewSink(s, rig.Reply{Body: "there"})
		first := rig.NewSink(s, rig.Reply{Code: 307, Header: map[string]string{"Location": "/next?a"}}, rig.Reply{Code: 308, Header: map[string]string{"Location": other.URL}})
		reply, err := s.to(first.URL, "").Send(s.Context(), keyed("{}"))
		if err != nil || string(reply.Body) != "there" {
			s.Fatal(reply, err)
		}
		if again, last := first.Await(2)[1], other.Await(1)[0]; again.Target != "/next?a" || again.Body != "{}" || last.Method != http.MethodPost || last.Body != "{}" {
			s.Errorf("got %+v and %+v", again, last)
		}
		for _, code := range []int{301, 302, 303} {
			for method, body := range map[string]string{"POST": "{}", "DELETE": ""} {
				first.Script(rig.Reply{Code: code, Header: map[string]string{"Location": other.URL}})
				_, err := s.to(first.URL, method).Send(s.Context(), keyed(body))
				drivertest.WantError(s.T, err, fmt.Sprintf("permanent [%d]", code))
			}
		}
		if n := len(other.Requests()); n != 1 {
			s.Errorf("%d requests went on as GET", n-1)
		}
	})
}

func TestCancellation(t *testing.T) {
	onBothClients(t, func(s sender) {
		for _, start := range []string{"", ok} {
			d := s.to(newPeer(s, start, second).url, "")
			ctx, cancel := context.WithTimeout(s.Context(), 200*time.Millisecond)
			_, err := d.Send(ctx, keyed("{}"))
			cancel()
			if err == nil || driver.Classify(err).Class != driver.Timeout {
				s.Errorf("%q: got %v", start, err)
			}
			if reply, err := d.Send(s.Context(), keyed("{}")); err != nil || string(reply.Body) != "second" {
				s.Errorf("after %q: got %v, %v", start, reply, err)
			}
		}
	})
}

func TestStaleConnections(t *testing.T) {
	const first = ok + "Content-Length: 0||"
	onBothClients(t, func(s sender) {
		for name, c := range map[string]struct {
			texts []string
			late  string // written to the idle connection
			m     *message.Message
			fails bool
		}{
			"closed while idle":     {texts: []string{first + "$", second}, m: message.New(nil)},
			"timed out while idle":  {texts: []string{first, second}, late: "HTTP/1.1 408 Timeout\r\n\r\n", m: message.New(nil)},
			"answers twice":         {texts: []string{first + first, second}, m: message.New(nil)},
			"answers again, later":  {texts: []string{first, second}, late: strings.ReplaceAll(first, "|", "\r\n"), m: message.New(nil)},
			"closed under a keyed":  {texts: []string{first, "$", second}, m: keyed("{}")},
			"closed under a plain":  {texts: []string{first, "$", second}, m: message.New([]byte("{}")), fails: true},
			"closed under each try": {texts: []string{first, "$", "$", second}, m: keyed("{}"), fails: true},
		} {
			p := newPeer(s, c.texts...)
			d := s.to(p.url, "")
			if _, err := d.Send(s.Context(), keyed("{}")); err != nil {
				s.Fatal(err)
			}
			if c.late != "" {
				_, _ = io.WriteString(*p.last.Load(), c.late)
			}
			time.Sleep(200 * time.Millisecond) // the connection is idle
			if reply, err := d.Send(s.Context(), c.m); (err != nil) != c.fails || err == nil && string(reply.Body) != "second" {
				s.Errorf("%s: got %v, %v", name, reply, err)
			}
		}
	})
}

func TestRefusedConnection(t *testing.T) {
	onBothClients(t, func(s sender) {
		_, err := s.to("http://"+rig.FreeAddress(s)+"/secret", "").Send(s.Context(), keyed("{}"))
		if err == nil || driver.Classify(err).Class != driver.Transient || strings.Contains(err.Error(), "secret") {
			s.Errorf("got %v", err)
		}
	})
}

func TestStatusIsTheAnswerWhateverItsBodyDoes(t *testing.T) {
	onBothClients(t, func(s sender) {
		for _, wantReply := range []bool{false, true} {
			for start, want := range map[string]string{ok: "<nil>", "HTTP/1.1 400 Bad|": "status 400"} {
				for _, rest := range []string{"Content-Length: 9||h", "Transfer-Encoding: chunked||1|h|"} {
					d, h := s.create(settings.HTTP{URL: settings.Template{Text: newPeer(s, start+rest).url}}), drivertest.Host(s, "out")
					h.WantReply = wantReply
					testkit.Must(s, d.Open(h))
					ctx, cancel := context.WithTimeout(s.Context(), 500*time.Millisecond)
					if _, err := d.Send(ctx, keyed("{}")); fmt.Sprint(err) != want {
						s.Errorf("%q, with a reply wanted %t: got %v", start+rest, wantReply, err)
					}
					cancel()
					d.Close()
				}
			}
		}
	})
}

func TestSuccessCountsOnlyOnceTheBodyIsWritten(t *testing.T) {
	const size = 24 << 20 // more than the sockets hold
	onBothClients(t, func(s sender) {
		for _, c := range []struct {
			answer string
			reads  bool
			want   string
		}{
			{ok + "Content-Length: 0||", true, "<nil>"},
			{ok + "Connection: close|Content-Length: 2||hi", true, "<nil>"},
			{ok + "Content-Length: 0||", false, "before it had taken the whole request"},
			{"HTTP/1.1 413 Too Large|Content-Length: 0||", false, "status 413"},
		} {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			testkit.Must(s, err)
			got := make(chan int64, 1)
			go func() {
				defer close(got)
				conn, err := l.Accept()
				l.Close()
				if err != nil {
					return
				}
				defer conn.Close()
				req, _ := http.ReadRequest(bufio.NewReader(conn))
				_, _ = io.WriteString(conn, strings.ReplaceAll(c.answer, "|", "\r\n"))
				time.Sleep(200 * time.Millisecond)
				if c.reads {
					n, _ := io.Copy(io.Discard, req.Body)
					got <- n
				}
			}()
			err = drivertest.Deliver(s.T, s.to("http://"+l.Addr().String(), ""), strings.Repeat("x", size))
			if n := <-got; !strings.Contains(fmt.Sprint(err), c.want) || c.reads && n != size {
				s.Errorf("%q: got %v, and the receiver read %d bytes", c.answer, err, n)
			}
		}
	})
}

func TestRerouteIsReadFromAReplyThatNobodyWants(t *testing.T) {
	onBothClients(t, func(s sender) {
		p := newPeer(s, ok+"x-hikyaku-reroute: billing|Content-Length: 2||hi", second)
		d := s.create(settings.HTTP{URL: settings.Template{Text: p.url}})
		testkit.Must(s, d.Open(drivertest.Host(s, "out")))
		defer d.Close()
		for _, want := range []string{"billing", ""} {
			if reply, err := d.Send(s.Context(), keyed("{}")); err != nil || reply.Header.Get(driver.RerouteHeader) != want {
				s.Errorf("got %v, %v; want %q", reply, err, want)
			}
		}
		if n := p.conns.Load(); n != 1 {
			s.Errorf("%d connections", n)
		}
	})
}
