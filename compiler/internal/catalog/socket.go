package catalog

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	socketSources = Table{
		{
			Type: "tcp", Mode: "listen", Settings: keys[settings.SocketListen](),
			Package: "socket", Constructor: "ListenTCP",
			Check: checks((*Checker).socketListen), Arguments: typed(socketListenArguments),
			Ordered: true,
		},
		{
			Type: "udp", Mode: "listen", Settings: keys[settings.SocketListen](),
			Choose: datagrams, Constructor: "ListenUDP",
			Check: checks((*Checker).socketListen), Arguments: typed(socketListenArguments),
			Ordered: true,
		},
	}
	socketDestinations = Table{
		{
			Type: "tcp", Settings: keys[settings.TCP](),
			Package: "socket", Constructor: "TCP",
			Check:        checks((*Checker).tcp),
			OncePerBatch: everyKey, Unconfirmed: neverConfirmed,
		},
		{
			Type: "udp", Settings: keys[settings.UDP](),
			Choose: datagrams, Constructor: "UDP",
			Check:        checks((*Checker).udp),
			OncePerBatch: everyKey, Unconfirmed: neverConfirmed,
		},
	}
)

// datagrams links DTLS unless the keys rule it out.
func datagrams(keys settings.Driver) (pkg, library string) {
	if l, ok := keys.(*settings.SocketListen); ok && !l.TLS.On() {
		return "socket", ""
	}
	if d, ok := keys.(*settings.UDP); ok && d.TLS == nil && strings.HasPrefix(d.URL, "udp://") {
		return "socket", ""
	}
	return "dtls", "github.com/pion/dtls/v3"
}

func socketListenArguments(k *settings.SocketListen) []Argument { return guards(k.TLS, k.Auth) }

func (c *Checker) tcp(k *settings.TCP) { c.socketOutput(&k.URL, &k.SocketOutput) }
func (c *Checker) udp(k *settings.UDP) { c.socketOutput(&k.URL, &k.SocketOutput) }

func (c *Checker) socketListen(l *settings.SocketListen) {
	s := c.sourceOf(l)
	c.framing(&l.Framing)
	c.tlsServer(s, &l.TLS, false)
	if a := l.Auth; a != nil {
		c.Refuse("cannot be used with type "+s.Type+", which has only ip_allow", &a.Bearer, &a.APIKey, &a.JWT, &a.HMAC, &a.Webhook, &a.SNS, &a.TrustedProxies)
	}
}

func (c *Checker) socketOutput(url *string, s *settings.SocketOutput) {
	c.framing(&s.Framing)
	c.tlsClient(s.TLS)
	if _, err := scalar.HostPort(*url); err != nil && c.Known(url) {
		c.Errorf(url, "url %v", err)
	}
}

func (c *Checker) framing(f *settings.Framing) {
	if f.Frame != "length" && (!c.Has(&f.Frame) || c.Known(&f.Frame)) {
		c.Refuse("needs frame: length", &f.LengthBytes)
	} else if c.Known(&f.LengthBytes) && !slices.Contains([]int{0, 1, 2, 4, 8}, f.LengthBytes) {
		c.Errorf(&f.LengthBytes, "length_bytes must be 1, 2, 4 or 8")
	}
}
