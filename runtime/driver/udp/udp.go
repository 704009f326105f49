// Package udp reads and writes messages as datagrams, in the clear.
//
// There is no ack either way, and a source drops what the relay has no room for.
package udp

import (
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/socket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/gate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Listen returns the source.
func Listen(s settings.SocketListen, options ...gate.Option) driver.Source {
	return &socket.Packets{Listener: socket.Listener{Settings: s, Options: options}}
}

// New returns the destination.
func New(s settings.UDP) driver.Destination {
	return &socket.Client{Network: "udp", URL: s.URL, Settings: s.SocketOutput}
}
