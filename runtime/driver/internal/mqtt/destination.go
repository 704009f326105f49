package mqtt

import (
	"context"
	"crypto/rand"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Destination returns a destination whose connections are made by connect. Only version 5 has properties.
func Destination(s settings.MQTTOutput, connect Connect, hasProperties bool) driver.Destination {
	s = s.WithDefaults()
	d := &destination{keys: s, hasProperties: hasProperties}
	d.dialer = dialer{connect: connect, keys: &d.keys.MQTTClient}
	return d
}

type destination struct {
	keys          settings.MQTTOutput
	dialer        dialer
	line          *line
	carrier       *mapping.Carrier
	hasProperties bool
}

// processKey is that of what tells this process from its replicas.
type processKey struct{}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) error {
	if err := d.dialer.open(h); err != nil {
		return err
	}
	if d.keys.ClientID == "" { // it keeps no session, and a broker evicts a client whose id comes again
		d.dialer.clientID += "-" + host.Shared(h.Relay, processKey{}, rand.Text)[:8]
	}
	d.carrier = mapping.NewCarrier(h, &d.keys.Payload, mapping.Protocol{Sources: []string{"mqtt"}, Spellings: []string{"traceparent", "tracestate"}})
	u, err := d.dialer.locate(d.keys.URL)
	if err != nil {
		return err
	}
	d.line = host.Shared(h.Relay, lineKey{h.Name, u.Scheme, u.Host, d.dialer.clientID}, newLine)
	d.line.join(&d.dialer)
	return nil
}

func (d *destination) Close() error {
	if d.line != nil {
		d.line.leave(&d.dialer)
	}
	return nil
}

func (d *destination) Check(ctx context.Context, _ string) error {
	_, err := d.line.get(ctx)
	return err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	p, err := d.packet(m.Clone()) // a blocked write outlives the attempt
	if err != nil {
		return nil, err
	}
	l, err := d.line.get(ctx)
	if err != nil {
		return nil, err
	}
	defer d.line.conn.Report(ctx, l, time.Now())
	return nil, l.Publish(ctx, p)
}

type lineKey struct{ destination, scheme, broker, clientID string }

// A line is the connection that a destination shares with its successor during
// a reload, since two with one client id would evict each other.
type line struct {
	conn connection.Lazy[*link]

	mu      sync.Mutex
	dialers []*dialer // the last has the newest credentials
}

func newLine() *line {
	l := new(line)
	l.conn.Dial, l.conn.Disconnect = l.dial, (*link).close
	return l
}

func (l *line) join(d *dialer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dialers = append(l.dialers, d)
}

func (l *line) leave(d *dialer) {
	l.mu.Lock()
	l.dialers = slices.DeleteFunc(l.dialers, func(other *dialer) bool { return other == d })
	unused := len(l.dialers) == 0
	l.mu.Unlock()
	if unused {
		l.conn.Close()
	}
}

func (l *line) dial(ctx context.Context) (*link, error) {
	l.mu.Lock()
	dialers := slices.Clone(l.dialers)
	l.mu.Unlock()
	if len(dialers) == 0 {
		return nil, net.ErrClosed
	}
	d := dialers[len(dialers)-1]
	return d.dial(ctx, d.keys.URL, Options{Clean: true})
}

func (l *line) get(ctx context.Context) (*link, error) {
	c, err := l.conn.Get(ctx)
	if err != nil || c.alive.Err() == nil {
		return c, err
	}
	l.conn.Drop(c)
	return l.conn.Get(ctx)
}
