package socket

import (
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// There is no ack either way, and a source drops what the relay has no room for.

// ListenUDP returns the source.
func ListenUDP(s settings.SocketListen, options ...auth.Option) driver.Source {
	return &packetListener{Listener: Listener{Settings: s, Options: options}}
}

// UDP returns the destination.
func UDP(s settings.UDP) driver.Destination {
	return &Client{Network: "udp", URL: s.URL, Settings: s.SocketOutput}
}
