package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	maxDatagram = 65507
	maxRecord   = 16384
	// sessionLife is how long an unused DTLS session is trusted to be known to its server.
	sessionLife = 30 * time.Second
	// verdictWait is how long a server gets to refuse our certificate, which TLS 1.3 lets it do after the handshake.
	verdictWait = 200 * time.Millisecond
	// lingerWait is how long the peer of one message gets to close its side after we have closed ours.
	lingerWait = time.Second
)

// A Client is a destination.
type Client struct {
	// Network is "tcp" or "udp".
	Network, URL string
	Settings     settings.SocketOutput
	Secure       func(net.Conn, *tls.Config) (Secured, error)

	address string
	framing framing
	tls     *tls.Config
	outlet  *connection.Outlet
}

// A transport is an [connection.Transport].
type transport struct{ net.Conn }

func (t transport) Write(frame []byte) error {
	_, err := t.Conn.Write(frame)
	return err
}

func (t transport) Discard(w io.Writer) error {
	_, err := io.Copy(w, t.Conn)
	return err
}

func (t transport) Goodbye(ctx context.Context, ended <-chan struct{}) {
	if half, ok := t.Conn.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		return
	}
	select {
	case <-ended:
	case <-ctx.Done():
	}
}

// Open implements [driver.Destination].
func (c *Client) Open(h *driver.Host) (err error) {
	if c.framing, err = newFraming(c.Settings.Framing); err != nil {
		return err
	}
	if c.address, err = scalar.HostPort(c.URL); err != nil {
		return fmt.Errorf("url %w", err)
	}
	c.outlet = connection.NewOutlet(h.Work, c.dial)
	if !c.Settings.TLS.On() && strings.HasPrefix(strings.ToLower(c.URL), c.Network) {
		return nil
	}
	host, _, _ := net.SplitHostPort(c.address)
	c.tls, err = tlsconf.For(host, c.Settings.TLS)
	return err
}

func (c *Client) dial(ctx context.Context) (*connection.Link, error) {
	conn, err := new(net.Dialer).DialContext(ctx, c.Network, c.address)
	if err != nil {
		return nil, err
	}
	asked := false
	if c.tls != nil {
		config := c.tls.Clone()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			asked = true
			return &append(slices.Clip(config.Certificates), tls.Certificate{})[0], nil
		}
		secured, err := c.Secure(conn, config)
		if err == nil {
			err = secured.HandshakeContext(ctx)
		}
		if err != nil {
			conn.Close()
			return nil, err
		}
		conn = secured
	}
	l := connection.NewLink(transport{conn})
	if asked {
		select {
		case <-l.Ended():
			conn.Close()
			return nil, l.Err()
		case <-time.After(verdictWait):
		}
	}
	return l, nil
}

// Send implements [driver.Destination].
func (c *Client) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	body, err := c.Settings.Body.Body(m)
	if err != nil {
		return nil, driver.TemplateError("body", err)
	}
	frame, fault := c.framing.encode(body, m.Protocol == "batch")
	if c.Network == "udp" && (len(frame) > maxDatagram || c.tls != nil && len(frame) > maxRecord) {
		fault = "frame_too_large"
	}
	if fault != "" {
		return nil, driver.Fail(driver.Permanent, errors.New("the message cannot be framed: "+strings.ReplaceAll(fault, "_", " ")), c.Network+":"+fault)
	}
	if c.Network == "tcp" && c.framing.Frame == "raw" {
		return nil, c.classify(c.sendAlone(ctx, frame))
	}
	return nil, c.classify(c.send(ctx, m.IdempotencyKey(), frame))
}

// sendAlone makes a connection for one message. If that is cut short, a reset tells the peer so.
func (c *Client) sendAlone(ctx context.Context, frame []byte) error {
	l, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if err = l.Write(ctx, "", frame); err == nil {
		limited, cancel := context.WithTimeout(ctx, lingerWait)
		defer cancel()
		l.Finish(limited, lingerWait)
		return nil
	}
	conn := l.Transport.(transport).Conn
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return errors.Join(err, conn.(*net.TCPConn).SetLinger(0), conn.Close())
}

func (c *Client) send(ctx context.Context, key string, frame []byte) error {
	for fresh := false; ; fresh = true {
		l, err := c.outlet.Get(ctx)
		if err != nil {
			return err
		}
		if c.Network == "udp" && c.tls != nil && l.Silence() > sessionLife {
			c.outlet.Drop(l)
			continue
		}
		if err = l.Write(ctx, key, frame); err == nil || ctx.Err() != nil {
			return err
		}
		c.outlet.Drop(l)
		if !errors.Is(err, connection.ErrGone) {
			return err
		}
		// A refusal is the only sign that earlier datagrams found nobody, so it counts as a failure.
		if err = cmp.Or(l.Err(), err); fresh || c.Network == "udp" && errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
	}
}

var errnoNames = map[syscall.Errno]string{
	syscall.ECONNREFUSED: "ECONNREFUSED", syscall.EHOSTUNREACH: "EHOSTUNREACH", syscall.ENETUNREACH: "ENETUNREACH",
	syscall.ETIMEDOUT: "ETIMEDOUT", syscall.ECONNRESET: "ECONNRESET", syscall.EPIPE: "EPIPE",
}

func (c *Client) classify(err error) error {
	if errno, _ := errors.AsType[syscall.Errno](err); errnoNames[errno] != "" {
		return driver.Fail(driver.Transient, err, "connect", c.Network+":"+errnoNames[errno])
	}
	return err
}

// Check implements [driver.Checker]. On plain udp it can only resolve the host.
func (c *Client) Check(ctx context.Context, _ string) error {
	if l, ok := c.outlet.Peek(); ok && c.Network == "tcp" && l.Err() == nil {
		return nil // its server may take no second connection
	}
	l, err := c.dial(ctx)
	if err == nil {
		l.Transport.Close()
	}
	return err
}

// Keys implements [driver.Keyed].
func (c *Client) Keys() settings.Driver { return &settings.TCP{URL: c.URL, SocketOutput: c.Settings} }

// Close implements [driver.Destination].
func (c *Client) Close() error {
	c.outlet.Close()
	return nil
}
