package catalog

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The drivers of sockets, mail and the clock.
var (
	streamSources = Table{
		{Type: "tcp", Mode: "listen", Settings: keys[settings.SocketListen](), Package: "tcp", Constructor: "Listen", Ordered: true},
		{Type: "udp", Mode: "listen", Settings: keys[settings.SocketListen](), Choose: datagrams, Constructor: "Listen", Ordered: true},
		{Type: "schedule", Settings: keys[settings.Schedule](), Package: "schedule", Constructor: "New"},
	}
	streamDestinations = Table{
		{Type: "tcp", Settings: keys[settings.TCP](), Package: "tcp", Constructor: "New"},
		{Type: "udp", Settings: keys[settings.UDP](), Choose: datagrams, Constructor: "New"},
		{Type: "smtp", Settings: keys[settings.SMTP](), Package: "smtp", Constructor: "New", Library: "github.com/wneessen/go-mail", Timeout: settings.SMTPTimeout},
	}
)

// datagrams links DTLS unless the keys rule it out.
func datagrams(keys settings.Driver) (pkg, library string) {
	if l, ok := keys.(*settings.SocketListen); ok && !l.TLS.On() {
		return "udp", ""
	}
	if d, ok := keys.(*settings.UDP); ok && d.TLS == nil && strings.HasPrefix(d.URL, "udp://") {
		return "udp", ""
	}
	return "dtls", "github.com/pion/dtls/v3"
}
