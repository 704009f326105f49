package rig

import (
	"cmp"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// A Sink is an HTTP server on loopback that records requests and answers from a script.
type Sink struct {
	URL string
	// CertFile is the certificate of a TLS sink, for SSL_CERT_FILE.
	CertFile string

	t        testing.TB
	mu       sync.Mutex
	script   []Reply
	requests []Request
}

// A Request is what a sink was sent.
type Request struct {
	Method, Host string
	// Target is the path and query.
	Target string
	Header http.Header
	Body   string
	At     time.Time
}

// A Reply is one line of a sink's script. The zero Reply is an empty 200.
type Reply struct {
	Code   int
	Header map[string]string
	Body   string
	// After, if set, holds the reply back until it is closed.
	After <-chan struct{}
	// HangUp closes the connection in place of a reply.
	HangUp bool
}

// Never is a reply that does not come.
var Never = Reply{After: make(chan struct{})}

// NewSink starts a sink with a script, as for [Sink.Script]. It ends with the test.
func NewSink(t testing.TB, script ...Reply) *Sink {
	s, server := newSink(t, script)
	server.Start()
	s.URL = server.URL
	return s
}

// NewTLSSink is [NewSink] for https.
func NewTLSSink(t testing.TB, script ...Reply) *Sink {
	t.Helper()
	s, server := newSink(t, script)
	server.EnableHTTP2 = true
	server.StartTLS()
	s.URL, s.CertFile = server.URL, filepath.Join(t.TempDir(), "sink.pem")
	testkit.Must(t, os.WriteFile(s.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return s
}

func newSink(t testing.TB, script []Reply) (*Sink, *httptest.Server) {
	s := &Sink{t: t, script: script}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return s, server
}

// Script sets the replies to the next requests, in order. The last one repeats.
func (s *Sink) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = replies
}

// Requests returns those that have arrived, answered or not.
func (s *Sink) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await waits until at least n requests have arrived, and returns them all.
func (s *Sink) Await(n int) []Request {
	s.t.Helper()
	testkit.Eventually(s.t, "requests at the sink", func() bool { return len(s.Requests()) >= n })
	return s.Requests()
}

// Bodies returns the body of each request.
func (s *Sink) Bodies() []string {
	var bodies []string
	for _, r := range s.Requests() {
		bodies = append(bodies, r.Body)
	}
	return bodies
}

func (s *Sink) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	reply := s.record(Request{r.Method, r.Host, r.RequestURI, r.Header, string(body), time.Now()})
	if reply.After != nil {
		select {
		case <-reply.After:
		case <-r.Context().Done():
			reply.HangUp = true
		case <-s.t.Context().Done():
			reply.HangUp = true
		}
	}
	if reply.HangUp {
		panic(http.ErrAbortHandler)
	}
	for name, text := range reply.Header {
		w.Header().Set(name, text)
	}
	w.WriteHeader(cmp.Or(reply.Code, http.StatusOK))
	_, _ = io.WriteString(w, reply.Body) // the relay may have left
}

func (s *Sink) record(r Request) (reply Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	if len(s.script) > 0 {
		reply = s.script[0]
	}
	if len(s.script) > 1 {
		s.script = s.script[1:]
	}
	return reply
}
