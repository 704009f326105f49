// Package natstest runs a NATS server in the test's process, on loopback.
package natstest

import (
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Server keeps its address and streams from Stop to Resume.
type Server struct {
	*server.Server
	URL string

	t       testing.TB
	options server.Options
}

// Start returns a server that lasts until the test ends.
func Start(t testing.TB, options server.Options) *Server {
	options.Host, options.Port, options.NoSigs, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir()
	s := &Server{t: t, options: options}
	s.Resume()
	s.options.Port, s.URL = s.Addr().(*net.TCPAddr).Port, "nats://"+s.Addr().String()
	t.Cleanup(s.Stop)
	return s
}

// StartStream returns a server whose stream EVENTS takes the subjects events.>.
func StartStream(t testing.TB) *Server {
	s := Start(t, server.Options{JetStream: true})
	js := s.Client()
	defer js.Conn().Close()
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.>"}})
	s.must(err)
	return s
}

// Stop closes the server and its connections.
func (s *Server) Stop() {
	s.Shutdown()
	s.WaitForShutdown()
}

// Resume starts the server again.
func (s *Server) Resume() {
	s.t.Helper()
	var err error
	s.Server, err = server.NewServer(s.options.Clone())
	s.must(err)
	s.Start()
	if !s.ReadyForConnections(30 * time.Second) {
		s.t.Fatal("the NATS server did not start")
	}
}

// Client returns one that lasts until the test ends.
func (s *Server) Client(options ...nats.Option) jetstream.JetStream {
	s.t.Helper()
	conn, err := nats.Connect(s.URL, options...)
	s.must(err)
	s.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	s.must(err)
	return js
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
