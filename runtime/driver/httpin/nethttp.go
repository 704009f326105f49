package httpin

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/gate"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Listen returns a source that serves requests with net/http. The options come
// from the packages of runtime/auth.
func Listen(s settings.HTTPListen, options ...gate.Option) driver.Source {
	return &server{listener: newListener(s, options), running: make(chan struct{})}
}

type server struct {
	*listener
	port    *httpport.Port
	running chan struct{} // another source on the port may start it before this one runs
}

func (s *server) Open(h *driver.Host) (err error) {
	if err = s.open(h); err == nil {
		s.port, err = httpport.Open(h, s.settings.Listen, cmp.Or(s.settings.Path, "/"), s.gate.Load(), s)
	}
	return err
}

func (s *server) Run(ctx context.Context, in driver.Intake) error {
	s.attach(in)
	close(s.running)
	return s.port.Run(ctx)
}

func (s *server) Reload(next driver.Source) (commit func(), err error) {
	g, err := gate.Open(s.host, next.(*server).options...)
	if err != nil {
		return nil, err
	}
	renew, err := s.port.Renew(g)
	if err != nil {
		return nil, err
	}
	return func() {
		s.gate.Store(g)
		renew()
	}, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	<-s.running
	req := request{Request: httpport.RequestOf(r), method: r.Method, path: r.URL.Path, length: r.ContentLength, body: r.Body}
	if r.ContentLength < 0 || r.ContentLength > smallBody {
		req.body = &steadyReader{body: r.Body, conn: http.NewResponseController(w)}
	}
	write(w, s.serve(&req))
}

func write(w http.ResponseWriter, a answer) {
	header := w.Header()
	header["Content-Type"] = nil // a reply without one is not sniffed
	for _, f := range a.header {
		header[f.Name] = append(header[f.Name], f.Value)
	}
	w.WriteHeader(a.code)
	if len(a.body) <= smallBody {
		_, _ = w.Write(a.body) // the caller may have left
		return
	}
	// A caller that stops reading must not keep a large reply in memory.
	for piece := range slices.Chunk(a.body, smallBody) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(httpport.Patience)) // if it fails, so does the write
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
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
