package httpfast

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	acceptPause = 50 * time.Millisecond
	slack       = 100 * time.Millisecond // of a deadline
	// linger is how long a refused caller may go on sending. Closing on unread
	// bytes resets the connection, and the caller would lose its answer.
	linger = 500 * time.Millisecond
)

// callers is a listener that knows its connections.
type callers struct {
	net.Listener
	log       *slog.Logger
	begin     sync.Once
	accepting chan struct{}

	mu   sync.Mutex
	open map[*caller]bool
}

// Accept fails only when the listener is closed: the library would stop for a lack of descriptors.
func (l *callers) Accept() (net.Conn, error) {
	l.begin.Do(func() { close(l.accepting) })
	conn, err := l.Listener.Accept()
	for ; err != nil; conn, err = l.Listener.Accept() {
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		l.log.Debug("cannot accept a connection", "error", err)
		time.Sleep(acceptPause)
	}
	c := &caller{Conn: conn, of: l, place: connlimit.Of(conn.LocalAddr()), address: conn.RemoteAddr().String()}
	_, c.secure = conn.(*tls.Conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[c] = true
	return c, nil
}

func (l *callers) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.open {
		go c.Conn.Close() // TLS may wait to say goodbye
	}
}

// A caller is a connection, with what its requests have in common.
type caller struct {
	net.Conn
	of       *callers
	place    *connlimit.Conn
	address  string
	secure   bool
	serving  bool        // a handler has its request
	answered bool        // nothing has been read since the last write
	refused  atomic.Bool // its latest answer was

	// Setting a deadline costs as much as parsing a request, so it is put off
	// until a read, and left alone if it would hardly move.
	deadline, applied time.Time

	request             httpport.Request
	fields              message.Header
	target, path, query string
}

func (c *caller) answer(ctx *fasthttp.RequestCtx, a httpport.Answer) {
	c.refused.Store(a.Code >= 400)
	ctx.SetStatusCode(a.Code)
	if c.place.Crowded() {
		ctx.SetConnectionClose()
	}
	for _, f := range a.Header {
		ctx.Response.Header.Add(f.Name, f.Value)
	}
	ctx.Response.SetBodyRaw(a.Body)
}

func (c *caller) SetReadDeadline(t time.Time) error {
	c.deadline = t
	return nil
}

func (c *caller) Read(p []byte) (int, error) {
	if c.answered {
		c.answered = false
		if !c.serving {
			c.place.Idle()
		}
		takeTurns()
	}
	if c.deadline.Sub(c.applied).Abs() > slack {
		if err := c.Conn.SetReadDeadline(c.deadline); err != nil {
			return 0, err
		}
		c.applied = c.deadline
	}
	n, err := c.Conn.Read(p)
	if err != nil && c.secure {
		c.explainHandshake(err)
	}
	return n, err
}

// explainHandshake says why TLS did not begin, if it did not, as net/http does.
func (c *caller) explainHandshake(err error) {
	if c.Conn.(*tls.Conn).ConnectionState().HandshakeComplete {
		return
	}
	c.of.log.Debug("TLS handshake failed", "remote_addr", c.address, "error", err)
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
		_, _ = io.WriteString(notTLS.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS.\n")
	}
}

// SetWriteDeadline does nothing, since Write sets its own.
func (c *caller) SetWriteDeadline(time.Time) error { return nil }

func (c *caller) Write(p []byte) (int, error) {
	c.answered = true
	takeTurns()
	if len(p) > httpport.Stride {
		defer c.Conn.SetWriteDeadline(time.Time{}) //nolint:errcheck // the next write would fail too
	}
	return httpport.WritePaced(c.Conn, c.Conn, p)
}

func (c *caller) Close() error {
	half, ok := c.Conn.(interface{ CloseWrite() error })
	if !ok || !c.refused.Swap(false) {
		return c.forget()
	}
	go func() {
		if half.CloseWrite() == nil && c.Conn.SetReadDeadline(time.Now().Add(linger)) == nil {
			_, _ = io.Copy(io.Discard, c.Conn)
		}
		_ = c.forget()
	}()
	return nil
}

func (c *caller) forget() error {
	c.of.mu.Lock()
	delete(c.of.open, c)
	c.of.mu.Unlock()
	return c.Conn.Close()
}
