package httpfast

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

var errNeedsHTTP2 = errors.New("the receiver speaks only HTTP/2")

// alertNoProtocol is how a TLS server refuses all the protocols that it was offered.
const alertNoProtocol = tls.AlertError(120)

// A dialer makes HTTP/1.1 connections to one origin.
//
// A server that is offered HTTP/2 nearly always chooses it, and one request at
// a time costs far more that way. So the dialer offers HTTP/1.1 alone, and adds
// HTTP/2 only to learn what a server speaks that has not agreed to that.
type dialer struct {
	address         string
	http1, either   *tls.Config // nil in the clear
	http1NotGranted atomic.Bool
}

func newDialer(origin *url.URL, config *tls.Config) *dialer {
	if origin.Scheme == "http" {
		return &dialer{address: net.JoinHostPort(origin.Hostname(), cmp.Or(origin.Port(), "80"))}
	}
	d := &dialer{address: net.JoinHostPort(origin.Hostname(), cmp.Or(origin.Port(), "443"))}
	d.http1 = httpclient.Resuming(config)
	d.http1.ServerName = cmp.Or(d.http1.ServerName, origin.Hostname())
	d.http1.NextProtos = []string{"http/1.1"}
	d.http1.DynamicRecordSizingDisabled = true // a receiver needs the whole request
	d.either = d.http1.Clone()
	d.either.NextProtos = []string{"h2", "http/1.1"}
	return d
}

// dial returns errNeedsHTTP2 for a receiver that it cannot serve.
func (d *dialer) dial(ctx context.Context) (*conn, error) {
	if d.http1 == nil {
		socket, err := d.connect(ctx)
		if err != nil {
			return nil, err
		}
		return newConn(socket, socket), nil
	}
	if !d.http1NotGranted.Load() {
		secured, err := d.secure(ctx, d.http1)
		switch {
		case err == nil && secured.ConnectionState().NegotiatedProtocol != "":
			return newConn(secured, secured.NetConn()), nil
		case err == nil:
			secured.Close()
		case !strings.HasSuffix(err.Error(), alertNoProtocol.Error()): // the type of a peer's alert is not exported
			return nil, err
		}
		d.http1NotGranted.Store(true)
	}
	secured, err := d.secure(ctx, d.either)
	if err != nil {
		return nil, err
	}
	if secured.ConnectionState().NegotiatedProtocol == "h2" {
		secured.Close()
		return nil, errNeedsHTTP2
	}
	return newConn(secured, secured.NetConn()), nil
}

func (d *dialer) connect(ctx context.Context) (net.Conn, error) {
	socket, err := httpclient.Dial(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	return direct(socket), nil
}

func (d *dialer) secure(ctx context.Context, config *tls.Config) (*tls.Conn, error) {
	socket, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, httpclient.HandshakeTimeout)
	defer cancel()
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, err
	}
	return secured, nil
}
