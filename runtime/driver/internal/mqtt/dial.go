package mqtt

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// patience bounds a handshake, or a request to the broker.
const patience = 30 * time.Second

// A dialer makes the connections of one source or destination.
type dialer struct {
	connect  Connect
	keys     *settings.MQTTClient
	tls      *tls.Config
	clientID string
}

func (d *dialer) open(h *driver.Host, failover ...string) (err error) {
	d.clientID = cmp.Or(d.keys.ClientID, mapping.ClientName(h))
	if d.tls, err = tlsconf.Client(d.keys.TLS); err != nil {
		return err
	}
	for _, text := range append([]string{d.keys.URL}, failover...) {
		if _, err := d.locate(text); err != nil {
			return err
		}
	}
	return nil
}

// locate returns a broker's URL with a port, and with the scheme mqtt, mqtts, ws or wss.
func (d *dialer) locate(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("url is not of the form mqtt://host:port") // err would quote the password
	}
	var port string
	switch plain := d.tls == nil; {
	case plain && (u.Scheme == "mqtt" || u.Scheme == "tcp"):
		u.Scheme, port = "mqtt", "1883"
	case slices.Contains([]string{"mqtt", "tcp", "mqtts", "ssl", "tls"}, u.Scheme):
		u.Scheme, port = "mqtts", "8883"
	case plain && u.Scheme == "ws":
		port = "80"
	case u.Scheme == "ws" || u.Scheme == "wss":
		u.Scheme, port = "wss", "443"
	default:
		return nil, errors.New("url must start with mqtt://, mqtts://, tcp://, ssl://, tls://, ws:// or wss://")
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return u, nil
}

// A link is a client, and a context that ends with its connection.
type link struct {
	Client
	alive context.Context
	end   context.CancelCauseFunc
}

func (l *link) close() {
	l.Close()
	l.end(net.ErrClosed)
}

// dial connects, adding to o what the keys say.
func (d *dialer) dial(ctx context.Context, address string, o Options) (*link, error) {
	u, err := d.locate(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	password, _ := u.User.Password()
	o.Username, o.Password = cmp.Or(d.keys.Username, u.User.Username()), cmp.Or(d.keys.Password, password)
	o.ClientID = cmp.Or(o.ClientID, d.clientID)
	o.Keepalive = uint16(seconds(d.keys.Keepalive, math.MaxUint16))
	if o.Receive == nil {
		o.Receive = func(*Packet) {}
	}
	conn, err := d.transport(ctx, *u)
	if err != nil {
		return nil, err
	}
	l := new(link)
	l.alive, l.end = context.WithCancelCause(context.Background())
	o.Lost = l.end
	if l.Client, err = d.connect(ctx, buffered{conn, bufio.NewReader(conn)}, &o); err != nil {
		conn.Close()
		return nil, err
	}
	return l, nil
}

func (d *dialer) transport(ctx context.Context, u url.URL) (net.Conn, error) {
	switch u.Scheme {
	case "mqtt":
		return new(net.Dialer).DialContext(ctx, "tcp", u.Host)
	case "mqtts":
		return (&tls.Dialer{Config: d.tls}).DialContext(ctx, "tcp", u.Host)
	}
	u.User = nil
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: d.tls.Clone()}
	defer transport.CloseIdleConnections()
	//nolint:bodyclose // the library closes it
	socket, _, err := websocket.Dial(ctx, u.String(), &websocket.DialOptions{Subprotocols: []string{"mqtt"}, HTTPClient: &http.Client{Transport: transport}})
	if err != nil {
		return nil, mapping.WithoutURL(err)
	}
	return websocket.NetConn(context.Background(), socket, websocket.MessageBinary), nil
}

// buffered spares a system call for each byte of a header, which is how both clients read.
type buffered struct {
	net.Conn
	reader *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.reader.Read(p) }
