package socket

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Listener is what the sources have in common.
type Listener struct {
	Settings settings.SocketListen
	Options  []auth.Option

	host    *driver.Host
	framing framing
	guard   atomic.Pointer[auth.Guard]
	faults  *host.LogSummary
}

func (l *Listener) open(h *driver.Host) (err error) {
	l.host, l.faults = h, h.Warnings("input was dropped", "check the sender's framing, max_body_bytes and the buffer's bounds", 10*time.Second)
	if l.framing, err = newFraming(l.Settings.Framing); err != nil {
		return err
	}
	g, err := auth.Open(h, l.Options...)
	l.guard.Store(g)
	return err
}

func (l *Listener) options() []auth.Option { return l.Options }

// Reload implements [driver.Reloader].
func (l *Listener) Reload(next driver.Source) (func(), error) {
	g, err := auth.Open(l.host, next.(interface{ options() []auth.Option }).options()...)
	return func() { l.guard.Store(g) }, err
}

func (l *Listener) admits(in driver.Intake, peer string) bool {
	_, err := l.guard.Load().Admit(auth.Request{RemoteAddr: peer})
	if err != nil {
		in.Reject("unauthorized", false, err)
	}
	return err == nil
}

func (l *Listener) fault(in driver.Intake, peer string, err error) {
	reason := "invalid"
	if errors.Is(err, errTooLarge) {
		reason = "too_large"
	} else if errors.Is(err, driver.ErrBusy) {
		reason = "busy"
	}
	in.Reject(reason, false, err)
	l.faults.Log("peer", peer, "error", err.Error())
}

// datagrams returns a function that hands over the frames of a datagram, and drops those that find no room.
func (l *Listener) datagrams(in driver.Intake) func(peer string, data []byte) {
	var current bytes.Reader
	d := decoder{framing: l.framing, in: bufio.NewReader(&current), limit: in.MaxBodyBytes(settings.BodyLimit), datagram: true}
	return func(peer string, data []byte) {
		current.Reset(data)
		d.in.Reset(&current)
		d.each(func(frame []byte) {
			if err := driver.Offer(in, mapping.Incoming(frame, "", nil, peer, mapping.Text("udp.remote_addr", peer)), nil); err != nil {
				l.fault(in, peer, err)
			}
		}, func(err error) { l.fault(in, peer, err) })
	}
}

// packetListener is the source of plain udp.
type packetListener struct {
	Listener
	conn net.PacketConn
}

// Open implements [driver.Source].
func (p *packetListener) Open(h *driver.Host) (err error) {
	if err = p.open(h); err != nil {
		return err
	}
	if p.conn, err = net.ListenPacket("udp", p.Settings.Listen); err != nil {
		return err
	}
	h.Hold(p.conn)
	_ = p.conn.(*net.UDPConn).SetReadBuffer(4 << 20) // the system may allow less
	h.Log.Info("listening", "address", p.conn.LocalAddr().String())
	return nil
}

// Run implements [driver.Source].
func (p *packetListener) Run(ctx context.Context, in driver.Intake) error {
	defer p.conn.Close()
	defer context.AfterFunc(ctx, func() { p.conn.Close() })()
	take, data := p.datagrams(in), make([]byte, math.MaxUint16)
	for {
		n, from, err := p.conn.ReadFrom(data)
		if ctx.Err() != nil && n == 0 {
			return nil
		} else if err != nil {
			return err
		}
		if peer := from.String(); p.admits(in, peer) {
			take(peer, data[:n])
		}
	}
}
