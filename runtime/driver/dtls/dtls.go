// Package dtls is package udp for keys that may ask for DTLS 1.2.
package dtls

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"

	pion "github.com/pion/dtls/v3"
	dtlsnet "github.com/pion/dtls/v3/pkg/net"
	"github.com/pion/dtls/v3/pkg/protocol"
	"github.com/pion/logging"
	sessions "github.com/pion/transport/v5/udp"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/socket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// quiet keeps the library from writing to stdout, which may be a destination.
var quiet = pion.WithLoggerFactory(&logging.DefaultLoggerFactory{Writer: io.Discard})

// ListenUDP returns the source.
func ListenUDP(s settings.SocketListen, options ...auth.Option) driver.Source {
	return &socket.Server{Listener: socket.Listener{Settings: s, Options: options}, Datagrams: true, Listen: listen, Secure: accept}
}

func listen(h *driver.Host, address string) (net.Listener, error) {
	local, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	greets := func(datagram []byte) bool {
		return len(datagram) > 0 && protocol.ContentType(datagram[0]) == protocol.ContentTypeHandshake
	}
	listener, err := (&sessions.ListenConfig{AcceptFilter: greets, ReadBufferSize: 4 << 20}).Listen("udp", local)
	if err == nil {
		h.Hold(listener)
	}
	return listener, err
}

func accept(conn net.Conn, c *tls.Config) (socket.Secured, error) {
	options := []pion.ServerOption{quiet, pion.WithCertificates(c.Certificates...)}
	if c.ClientCAs != nil {
		options = append(options, pion.WithClientCAs(c.ClientCAs), pion.WithClientAuth(pion.RequireAndVerifyClientCert))
	}
	return pion.ServerWithOptions(dtlsnet.PacketConnFromConn(conn), conn.RemoteAddr(), options...)
}

// UDP returns the destination.
func UDP(s settings.UDP) driver.Destination {
	return &socket.Client{Network: "udp", URL: s.URL, Settings: s.SocketOutput, Secure: connect}
}

func connect(conn net.Conn, c *tls.Config) (socket.Secured, error) {
	options := []pion.ClientOption{quiet, pion.WithRootCAs(c.RootCAs), pion.WithServerName(c.ServerName), pion.WithInsecureSkipVerify(c.InsecureSkipVerify)}
	if len(c.Certificates) > 0 {
		options = append(options, pion.WithCertificates(c.Certificates...))
	}
	if !c.InsecureSkipVerify { // the library checks no name that is an IP address
		options = append(options, pion.WithVerifyPeerCertificate(func(_ [][]byte, chains [][]*x509.Certificate) error {
			return chains[0][0].VerifyHostname(c.ServerName)
		}))
	}
	return pion.ClientWithOptions(dtlsnet.PacketConnFromConn(conn), conn.RemoteAddr(), options...)
}
