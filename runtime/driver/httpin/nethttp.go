package httpin

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Listen returns a source that serves requests with net/http.
func Listen(s settings.HTTPListen) driver.Source {
	return &server{listener: newListener(s), running: make(chan struct{})}
}

type server struct {
	*listener
	port    *httpport.Port
	running chan struct{} // another source on the port may start it before this one runs
}

func (s *server) Open(h *driver.Host) (err error) {
	s.port, err = httpport.Open(h, s.settings.Listen, cmp.Or(s.settings.Path, "/"), s)
	return err
}

func (s *server) Run(ctx context.Context, in driver.Intake) error {
	s.in, s.limit = in, in.MaxBodyBytes(10<<20)
	close(s.running)
	return s.port.Run(ctx)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	<-s.running
	req := request{
		method: r.Method, path: r.URL.Path, query: r.URL.RawQuery, remoteAddr: r.RemoteAddr,
		header: make(message.Header, 0, len(r.Header)), length: r.ContentLength, body: r.Body,
	}
	for name, values := range r.Header {
		for _, text := range values {
			req.header = append(req.header, message.Field{Name: name, Value: text})
		}
	}
	if r.ContentLength < 0 || r.ContentLength > smallBody {
		req.body = &steadyReader{body: r.Body, conn: http.NewResponseController(w)}
	}
	a := s.serve(&req)
	header := w.Header()
	for _, f := range a.header {
		header[f.Name] = append(header[f.Name], f.Value)
	}
	w.WriteHeader(a.code)
	_, _ = w.Write(a.body) // the caller may have left
}

// A steadyReader renews a connection's deadline for each [smallBody] read, so
// that a large body may take long but may not trickle.
type steadyReader struct {
	body io.Reader
	conn *http.ResponseController
	due  int // bytes until the next renewal
}

func (s *steadyReader) Read(p []byte) (int, error) {
	if s.due <= 0 {
		s.due = smallBody
		_ = s.conn.SetReadDeadline(time.Now().Add(httpport.Patience)) // if it fails, so does the read
	}
	n, err := s.body.Read(p)
	s.due -= n
	return n, err
}
