package socket

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	handshakeLimit = 10 * time.Second
	idleLimit      = 5 * time.Minute
)

// A Secured connection has a handshake to make.
type Secured interface {
	net.Conn
	HandshakeContext(context.Context) error
}

// A Server is a source whose peers have connections.
type Server struct {
	Listener
	// Datagrams says that each read gives one.
	Datagrams bool
	Listen    func(h *driver.Host, address string) (net.Listener, error)
	Secure    func(net.Conn, *tls.Config) (Secured, error)

	socket net.Listener
}

// Open implements [driver.Source].
func (s *Server) Open(h *driver.Host) (err error) {
	if err = s.open(h); err != nil {
		return err
	}
	if s.socket, err = s.Listen(h, s.Settings.Listen); err == nil {
		h.Log.Info("listening", "address", s.socket.Addr().String())
	}
	return err
}

// Run implements [driver.Source].
func (s *Server) Run(ctx context.Context, in driver.Intake) error {
	var peers sync.WaitGroup
	defer peers.Wait()
	context.AfterFunc(ctx, func() { s.socket.Close() })
	for {
		conn, err := s.socket.Accept()
		switch {
		case err == nil:
			peers.Go(func() { s.serve(ctx, conn, in) })
		case backoff.Sleep(ctx, 50*time.Millisecond) != nil:
			return nil
		default: // such as a lack of descriptors, which passes
			s.faults.Log("error", err.Error())
		}
	}
}

func (s *Server) serve(ctx context.Context, conn net.Conn, in driver.Intake) {
	defer conn.Close()
	peer := conn.RemoteAddr().String()
	if !s.admits(in, peer) {
		return
	}
	if config := s.guard.Load().TLS; config != nil {
		secured, err := s.Secure(conn, config)
		if err == nil {
			defer secured.Close()
			limited, cancel := context.WithTimeout(ctx, handshakeLimit)
			err = secured.HandshakeContext(limited)
			cancel()
		}
		conn = secured
		if err != nil {
			in.Reject("unauthorized", false, err)
			return
		}
	}
	r := &reader{ctx: ctx, conn: conn, pause: func() {}}
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })() // it fails only once closed
	if !s.Datagrams {
		connlimit.Of(conn.LocalAddr()).Stream()
		s.stream(r, peer, in)
		return
	}
	for take, data := s.datagrams(in), make([]byte, maxRecord); ; {
		n, err := r.Read(data)
		if err != nil {
			return
		}
		take(peer, data[:n])
	}
}

// stream hands over the frames of each read together, so that streams get them in order.
func (s *Server) stream(r *reader, peer string, in driver.Intake) {
	id, batch := message.New(nil).ID(), &driver.Batch{InOrder: true}
	claim := driver.Claim{Space: driver.SpaceInBuffer(s.host, in)}
	r.pause = func() {
		if len(batch.Messages) > 0 {
			_ = in.Admit(r.ctx, batch) // it refuses no batch that is in order
		}
	}
	defer r.pause()
	d := decoder{framing: s.framing, in: bufio.NewReaderSize(r, 16<<10), limit: in.MaxBodyBytes(settings.BodyLimit), ctx: r.ctx, claim: &claim}
	d.each(func(frame []byte) {
		batch.Messages = append(batch.Messages, mapping.Incoming(frame, "", nil, id, mapping.Text("tcp.remote_addr", peer), mapping.Text("tcp.conn_id", id)))
		if claim.Holds() {
			r.pause()
			claim.Release()
		}
	}, func(err error) {
		claim.Release()
		s.fault(in, peer, err)
	})
}

// A reader calls pause before it waits, and gives up on a peer that is idle, or when ctx ends.
type reader struct {
	ctx   context.Context
	conn  net.Conn
	pause func()
}

func (r *reader) Read(p []byte) (int, error) {
	r.pause()
	if err := cmp.Or(r.conn.SetReadDeadline(time.Now().Add(idleLimit)), r.ctx.Err()); err != nil {
		return 0, err
	}
	return r.conn.Read(p)
}
