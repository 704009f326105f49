package httpfast

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// maxReplyHeader bounds the first line and headers of an answer.
	maxReplyHeader = 1 << 20
	// unblocked is how much any socket takes at once, when its earlier requests have been read.
	unblocked = 2 << 10
)

var (
	errUnsent     = errors.New("the request could not be sent")
	errUnanswered = errors.New("the connection ended with no answer")
	errNotHTTP    = errors.New("the answer is not valid HTTP") // the library's error would quote it
)

// A conn has a goroutine that reads it even while it is idle. So a connection
// that the receiver has closed is not written to, and nothing that came before
// a request is taken for its answer.
type conn struct {
	stream    net.Conn // the socket, or TLS on it
	socket    net.Conn
	opened    time.Time
	ended     error         // what ended the wait for an answer; read it once answers is closed
	questions chan question // each goes in before its request is written
	answers   chan answer   // closed after the socket is
	large     bool          // the latest request was, and may have been answered unread

	writing sync.Mutex // held while a request is written

	reader   *bufio.Reader
	response fasthttp.Response
}

type question struct {
	*httpclient.Request
	ctx context.Context
}

type answer struct {
	reply    *driver.Reply
	err      error
	reusable bool
}

func (a answer) succeeded() bool {
	return a.reply != nil && a.reply.Status/100 == 2 || errors.Is(a.err, httpclient.ErrIncomplete)
}

func newConn(stream, socket net.Conn) *conn {
	c := &conn{
		stream: stream, socket: socket, opened: time.Now(), reader: bufio.NewReader(stream),
		questions: make(chan question, 1), answers: make(chan answer, 1),
	}
	go c.listen()
	return c
}

// close does not wait for the receiver.
func (c *conn) close() { c.socket.Close() }

// retire closes an idle connection in good order, for which TLS may have to wait.
func (c *conn) retire() { go c.stream.Close() }

// explain adds to err the TLS alert that ended c, if one did. In TLS 1.3, a
// receiver refuses a client's certificate only after the handshake.
func (c *conn) explain(err error) error {
	if alert, ok := errors.AsType[*net.OpError](c.ended); ok && alert.Op == "remote error" {
		return fmt.Errorf("%w: %w", err, alert)
	}
	return err
}

// ask leaves c closed unless the answer says that it is reusable.
func (c *conn) ask(q question, text []byte) answer {
	ctx := q.ctx
	c.writing.Lock()
	c.questions <- q
	err := c.write(ctx, text)
	c.writing.Unlock()
	if err != nil {
		c.close()
		switch a := <-c.answers; {
		case a.succeeded():
			return answer{err: httpclient.Unread(err)}
		case a.reply != nil: // an early refusal
			return answer{reply: a.reply}
		}
		return answer{err: c.explain(fmt.Errorf("%w: %w", errUnsent, err))}
	}
	select {
	case a, ok := <-c.answers:
		if !ok {
			a.err = c.explain(errUnanswered)
		}
		return a
	case <-ctx.Done():
		c.close()
		if a := <-c.answers; a.reply != nil || a.succeeded() { // its status had come
			return answer{reply: a.reply, err: a.err}
		}
		return answer{err: ctx.Err()}
	}
}

func (c *conn) write(ctx context.Context, text []byte) error {
	takeTurns()
	if err := ctx.Err(); err != nil {
		return err
	}
	crowded := c.large
	if c.large = len(text) > unblocked; c.large || crowded {
		defer context.AfterFunc(ctx, c.close)()
	}
	_, err := c.stream.Write(text)
	return err
}

func (c *conn) listen() {
	defer close(c.answers)
	defer c.close()
	for {
		if _, err := c.reader.Peek(1); err != nil || len(c.questions) == 0 {
			c.ended = err
			return
		}
		a := c.read(<-c.questions)
		a.reusable = a.reusable && c.reader.Buffered() == 0
		c.answers <- a
		if a.reusable {
			continue
		}
		if a.succeeded() { // the receiver may have yet to read the request
			c.writing.Lock()
			c.writing.Unlock() //nolint:staticcheck // it only waits for the write
		}
		return
	}
}

// ordinary reports whether text starts with all the headers of a final answer, in lines that end as they should.
func ordinary(text []byte) bool {
	const status = len("HTTP/1.1 ")
	if len(text) <= status || text[0] != 'H' || text[status] == '1' {
		return false
	}
	for {
		end := bytes.IndexByte(text, '\n')
		if end < 1 || text[end-1] != '\r' {
			return false
		} else if end == 1 {
			return true
		}
		text = text[end+1:]
	}
}

func (c *conn) read(q question) (a answer) {
	resp := &c.response
	defer resp.Reset()
	resp.StreamBody, resp.SkipBody = true, q.Method == http.MethodHead
	// The library consumes no header that it refuses.
	if text, _ := c.reader.Peek(c.reader.Buffered()); !ordinary(text) || resp.Read(c.reader) != nil {
		return c.readUnusual(q)
	}
	a.reusable = !resp.ConnectionClose()
	if status := resp.StatusCode(); status/100 == 2 && !q.Wants(status) {
		a.reply = receiptOf(&resp.Header)
	} else {
		a.reply = replyOf(&resp.Header)
	}
	if body := resp.BodyStream(); body != nil && resp.Header.ContentLength() != 0 {
		if length := resp.Header.ContentLength(); length < 0 || length > c.reader.Buffered() {
			defer c.limitDrain(q, a.reply.Status)()
		}
		whole, err := httpclient.ReadBody(q.ctx, a.reply, body, q.Request)
		a.reusable = a.reusable && whole
		if err != nil {
			return answer{err: err}
		}
	}
	return a
}

// limitDrain bounds the wait for a body that is not wanted, and returns the function that lifts the bound.
func (c *conn) limitDrain(q question, status int) (lift func()) {
	if wait, limited := q.DrainWait(q.ctx, status); limited {
		_ = c.socket.SetReadDeadline(time.Now().Add(wait)) // these fail only once it is closed
	}
	return func() { _ = c.socket.SetReadDeadline(time.Time{}) }
}

// readUnusual leaves an answer to net/http, which understands more. To refuse
// one is to send again, or to dead-letter, a message that has arrived.
func (c *conn) readUnusual(q question) answer {
	limited := &io.LimitedReader{R: c.reader, N: maxReplyHeader}
	for reader := bufio.NewReader(limited); ; {
		resp, err := http.ReadResponse(reader, &http.Request{Method: q.Method}) //nolint:bodyclose // that would read all of it
		if broken, ok := errors.AsType[*net.OpError](err); ok {
			return answer{err: broken}
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			return answer{err: io.ErrUnexpectedEOF}
		} else if err != nil {
			return answer{err: errNotHTTP}
		}
		if resp.StatusCode/100 != 1 || resp.StatusCode == http.StatusSwitchingProtocols {
			limited.N = math.MaxInt64
			lift := c.limitDrain(q, resp.StatusCode)
			reply, whole, err := nethttp.ReadReply(q.ctx, resp, q.Request)
			lift()
			return answer{reply, err, whole && !resp.Close && reader.Buffered() == 0}
		}
	}
}

// receiptOf returns what the relay reads of a success that no caller waits for.
func receiptOf(h *fasthttp.ResponseHeader) *driver.Reply {
	reply := &driver.Reply{Status: h.StatusCode()}
	if names := h.Peek(driver.RerouteHeader); len(names) > 0 {
		reply.Header = message.Header{{Name: driver.RerouteHeader, Value: string(names)}}
	}
	return reply
}

func replyOf(h *fasthttp.ResponseHeader) *driver.Reply {
	h.SetNoDefaultContentType(true)
	fields, size := 0, 0
	for name, text := range h.All() {
		fields, size = fields+1, size+len(name)+len(text)
	}
	reply := &driver.Reply{Status: h.StatusCode(), Header: make(message.Header, 0, fields)}
	kept := make(texts, 0, size)
	for name, text := range h.All() {
		reply.Header = append(reply.Header, message.Field{Name: kept.keep(name), Value: kept.keep(text)})
	}
	return reply
}

// appendRequest writes the same headers as net/http.
func appendRequest(dst []byte, r *httpclient.Request, host, target string) ([]byte, error) {
	line := func(parts ...string) {
		for _, part := range parts {
			dst = append(dst, part...)
		}
		dst = append(dst, "\r\n"...)
	}
	if !message.ValidName(r.Method) || !driver.ValidValue(target) || strings.Contains(target, " ") {
		return dst, errors.New("the method or the URL holds a character that HTTP does not allow")
	}
	line(r.Method, " ", target, " HTTP/1.1\r\nHost: ", host)
	for _, f := range r.Header {
		switch {
		case !message.ValidName(f.Name) || !driver.ValidValue(f.Value):
			return dst, fmt.Errorf("header %q holds a character that HTTP does not allow", f.Name)
		case f.Name == "Host" || f.Name == "Content-Length" || f.Name == "Transfer-Encoding" || f.Name == "Trailer":
		case f.Name != "User-Agent" || f.Value != "":
			line(f.Name, ": ", f.Value)
		}
	}
	if len(r.Body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch {
		dst = strconv.AppendInt(append(dst, "Content-Length: "...), int64(len(r.Body)), 10)
		line()
	}
	line()
	return append(dst, r.Body...), nil
}
