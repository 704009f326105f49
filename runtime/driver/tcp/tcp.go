// Package tcp reads and writes framed messages on connections, with or without TLS.
//
// There is no ack either way. A source stops reading while the relay is full,
// and a destination has delivered once the kernel has the bytes.
package tcp

import (
	"crypto/tls"
	"net"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/socket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/gate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Listen returns the source.
func Listen(s settings.SocketListen, options ...gate.Option) driver.Source {
	return &socket.Server{
		Listener: socket.Listener{Settings: s, Options: options},
		Listen:   connlimit.Listen,
		Secure:   func(conn net.Conn, config *tls.Config) (socket.Secured, error) { return tls.Server(conn, config), nil },
	}
}

// New returns the destination.
func New(s settings.TCP) driver.Destination {
	return &socket.Client{
		Network: "tcp", URL: s.URL, Settings: s.SocketOutput,
		Secure: func(conn net.Conn, config *tls.Config) (socket.Secured, error) { return tls.Client(conn, config), nil },
	}
}
