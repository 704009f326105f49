package httpfast

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A server is an [httpport.Server].
type server struct {
	port     *httpport.Port
	library  fasthttp.Server
	callers  callers
	stopping sync.Once
	stopped  chan struct{}
}

func newServer(p *httpport.Port) httpport.Server {
	s := &server{port: p, stopped: make(chan struct{})}
	s.callers = callers{log: p.Log, accepting: make(chan struct{}), open: map[*caller]bool{}}
	s.library = fasthttp.Server{
		Handler:        s.answer,
		ExpectHandler:  s.screen,
		ErrorHandler:   malformed,
		ReadTimeout:    httpport.Patience,
		IdleTimeout:    httpport.IdleTimeout,
		ReadBufferSize: httpport.MaxHeaderBytes,
		// The source reads the body, within its limits. The library reads this much ahead.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,
		CloseOnShutdown:              true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		LazyRequestTime:              true,
		SecureErrorLogMessage:        true,
		Logger:                       silentLogger{},
	}
	return s
}

// silentLogger drops the library's complaints about callers, which can quote their headers.
type silentLogger struct{}

func (silentLogger) Printf(string, ...any) {}

// Adapt implements [httpport.Adapter].
func (*server) Adapt(socket net.Conn) net.Conn { return direct(socket) }

func (s *server) Serve(l net.Listener) error {
	s.callers.Listener = l
	if err := s.library.Serve(&s.callers); err != nil {
		return err
	}
	return http.ErrServerClosed
}

func (s *server) Shutdown(ctx context.Context) error {
	s.stopping.Do(func() {
		go func() {
			<-s.callers.accepting    // before that, the library would find nothing to stop
			_ = s.library.Shutdown() // its only error is that of closing the listener
			close(s.stopped)
		}()
	})
	select {
	case <-s.stopped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) Close() error {
	s.callers.hangUp()
	return nil
}

func (s *server) answer(ctx *fasthttp.RequestCtx) {
	c := ctx.Conn().(*caller)
	c.serving = true
	c.place.Busy()
	defer func() {
		c.serving = false
		if v := recover(); v != nil {
			s.panicked(ctx, v)
		}
	}()
	r := &c.request
	to, a := s.read(ctx, c)
	if to != nil {
		if r.Body = ctx.RequestBodyStream(); r.Body == nil {
			r.Body = http.NoBody
		}
		r.Pace(c)
		a = to.Answer(r)
	}
	*r = httpport.Request{}
	c.answer(ctx, a)
	// With a deadline of ours, the library sends this answer before it takes up a pipelined request.
	_ = ctx.SetWriteDeadline(time.Time{})
}

func (s *server) panicked(ctx *fasthttp.RequestCtx, v any) (code int) {
	s.port.Log.Error("panic while answering a request", slog.Any("panic", v), "help", "report this as a bug")
	ctx.Conn().(*caller).answer(ctx, plain(http.StatusInternalServerError))
	return http.StatusInternalServerError
}

// screen spares a caller that waits for 100 Continue from sending a body in vain.
func (s *server) screen(ctx *fasthttp.RequestCtx) (code int) {
	c := ctx.Conn().(*caller)
	defer func() {
		if v := recover(); v != nil {
			code = s.panicked(ctx, v)
		}
	}()
	to, a := s.read(ctx, c)
	if to != nil {
		var refused bool
		if a, refused = to.Screen(&c.request); !refused {
			return http.StatusContinue
		}
	}
	c.answer(ctx, a)
	return a.Code
}

// malformed answers what the library could not read.
func malformed(ctx *fasthttp.RequestCtx, err error) {
	code := http.StatusBadRequest
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		code = http.StatusRequestHeaderFieldsTooLarge
	} else if errors.Is(err, fasthttp.ErrUnsupportedTransferEncoding) {
		code = http.StatusNotImplemented
	} else if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		code = http.StatusRequestTimeout
	}
	ctx.Conn().(*caller).answer(ctx, plain(code))
}

// read fills in c's request as net/http would have. It returns who answers that, or else the answer.
func (s *server) read(ctx *fasthttp.RequestCtx, c *caller) (httpport.Answerer, httpport.Answer) {
	h, r := &ctx.Request.Header, &c.request
	kept := make(texts, 0, len(h.RawHeaders())+len(h.RequestURI())+len(h.Method()))
	*r = httpport.Request{Method: kept.keep(h.Method()), Length: int64(h.ContentLength())}
	if r.Length < -1 {
		r.Length = 0
	}
	r.RemoteAddr, r.Secure = c.address, c.secure
	r.Host, r.Target = kept.keep(h.Host()), kept.keep(h.RequestURI())

	c.fields = c.fields[:0]
	for name, text := range h.AllInOrder() {
		switch string(name) {
		case "Host", "Trailer":
			continue
		case "Content-Length":
			if r.Length < 0 {
				continue
			}
		case "Transfer-Encoding":
			if r.Length >= 0 {
				return nil, plain(http.StatusNotImplemented)
			}
			continue
		case "Expect":
			if !strings.EqualFold(string(text), "100-continue") {
				return nil, plain(http.StatusExpectationFailed)
			}
		}
		f := message.Field{Name: kept.keep(name), Value: kept.keep(text)}
		c.fields = append(c.fields, f)
		if !message.ValidName(f.Name) {
			return nil, plain(http.StatusBadRequest)
		}
	}
	r.Header = c.fields

	if r.Target != c.target { // most callers have one
		u, err := url.ParseRequestURI(r.Target)
		if err != nil {
			return nil, plain(http.StatusBadRequest)
		}
		c.target, c.path, c.query = r.Target, u.Path, u.RawQuery
	}
	r.Path, r.Query = c.path, c.query
	if to := s.port.Answerer(r.Path); to != nil {
		return to, httpport.Answer{}
	}
	return nil, httpport.Answer{Code: http.StatusNotFound, Header: plainHeader, Body: []byte("404 page not found\n")}
}

var plainHeader = message.Header{{Name: "Content-Type", Value: message.TypeText}, {Name: "X-Content-Type-Options", Value: "nosniff"}}

func plain(code int) httpport.Answer {
	return httpport.Answer{Code: code, Header: plainHeader, Body: []byte(http.StatusText(code))}.With("Connection", "close")
}
