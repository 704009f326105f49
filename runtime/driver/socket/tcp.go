package socket

import (
	"crypto/tls"
	"net"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// There is no ack either way. A source stops reading while the relay is full,
// and a destination has delivered once the kernel has the bytes.

// ListenTCP returns the source.
func ListenTCP(s settings.SocketListen, options ...auth.Option) driver.Source {
	return &Server{
		Listener: Listener{Settings: s, Options: options},
		Listen:   connlimit.Listen,
		Secure:   func(conn net.Conn, config *tls.Config) (Secured, error) { return tls.Server(conn, config), nil },
	}
}

// TCP returns the destination.
func TCP(s settings.TCP) driver.Destination {
	return &Client{
		Network: "tcp", URL: s.URL, Settings: s.SocketOutput,
		Secure: func(conn net.Conn, config *tls.Config) (Secured, error) { return tls.Client(conn, config), nil },
	}
}
