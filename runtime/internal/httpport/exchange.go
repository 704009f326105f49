package httpport

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Stride is how much of a body must move within each [Patience].
const Stride = 64 << 10

// A Request is an HTTP request whose body has not been read.
type Request struct {
	auth.Request
	Method, Path string
	Length       int64 // -1 if unknown
	Body         io.Reader
}

// An Answer is a whole response.
type Answer struct {
	Code   int
	Header message.Header
	Body   []byte
}

// With returns a with one more header.
func (a Answer) With(name, text string) Answer {
	a.Header = a.Header.Add(name, text)
	return a
}

// An Answerer gives each request one answer, and so can be served by any library.
type Answerer interface {
	// Screen returns the answer to a request that its headers alone rule out.
	Screen(*Request) (a Answer, refused bool)
	// Answer needs no call of Screen before it. It keeps the request's texts, but neither the request nor its list of headers.
	Answer(*Request) Answer
}

// A Server is the part of [http.Server] that a port uses.
type Server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
	Close() error
}

// An Adapter is a [Server] that has its own way to use a socket, beneath any TLS.
type Adapter interface {
	Adapt(socket net.Conn) net.Conn
}

// An Engine makes a server for a port whose paths all have an [Answerer].
type Engine func(*Port) Server

// Answering returns the handler for a. Its port uses the engine, which may be
// nil, if the handlers of all its paths have one, and otherwise net/http.
func Answering(a Answerer, engine Engine) http.Handler { return answering{a, engine} }

type answering struct {
	Answerer
	engine Engine
}

func (h answering) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req := Request{Request: RequestOf(r), Method: r.Method, Path: r.URL.Path, Length: r.ContentLength, Body: r.Body}
	conn := http.NewResponseController(w)
	req.Pace(conn)
	a, header := h.Answer(&req), w.Header()
	header["Content-Type"] = nil // a reply without one is not sniffed
	for _, f := range a.Header {
		header[f.Name] = append(header[f.Name], f.Value)
	}
	w.WriteHeader(a.Code)
	_, _ = WritePaced(w, conn, a.Body) // the caller may have left
}

// Deadlines are those of a connection. If one cannot be set, what it guards fails too.
type Deadlines interface {
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// WritePaced gives up on a caller that stops reading, which would keep a large
// reply in memory. It leaves a deadline behind only if p is longer than [Stride].
func WritePaced(w io.Writer, conn Deadlines, p []byte) (written int, err error) {
	if len(p) <= Stride {
		return w.Write(p)
	}
	for piece := range slices.Chunk(p, Stride) {
		_ = conn.SetWriteDeadline(time.Now().Add(Patience))
		n, err := w.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Pace lets a large body take long, but not trickle.
func (r *Request) Pace(conn Deadlines) {
	if r.Length < 0 || r.Length > Stride {
		r.Body = &pacedReader{body: r.Body, conn: conn}
	}
}

type pacedReader struct {
	body io.Reader
	conn Deadlines
	due  int // bytes until the next renewal
}

func (s *pacedReader) Read(p []byte) (int, error) {
	if s.due <= 0 {
		s.due = Stride
		_ = s.conn.SetReadDeadline(time.Now().Add(Patience))
	}
	n, err := s.body.Read(p)
	s.due -= n
	return n, err
}
