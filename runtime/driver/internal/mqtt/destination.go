package mqtt

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/mqtttopic"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/lazy"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Destination returns a destination whose connections are made by connect.
func Destination(s settings.MQTTOutput, connect Connect) driver.Destination {
	d := &destination{keys: s}
	d.dialer = dialer{connect: connect, keys: &d.keys.MQTTClient}
	return d
}

type destination struct {
	keys   settings.MQTTOutput
	dialer dialer
	line   *line
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) error {
	if err := d.dialer.open(h); err != nil {
		return err
	}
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
	return nil, l.Publish(ctx, p)
}

func (d *destination) packet(m *message.Message) (*Packet, error) {
	topic, err := mapping.Name("topic", d.keys.Topic, m)
	if err != nil {
		return nil, err
	}
	if err := mqtttopic.CheckName(topic); err != nil {
		return nil, driver.TemplateError("topic", fmt.Errorf("it %w", err))
	}
	body, header, err := mapping.Outgoing(m, &d.keys.Payload)
	if err != nil {
		return nil, err
	}
	header = slices.DeleteFunc(header, func(f message.Field) bool { return !mqtttopic.IsText(f.Name) || !mqtttopic.IsText(f.Value) })
	slices.SortStableFunc(header, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	return &Packet{
		Topic: topic, Payload: body, QoS: qos(&d.keys.MQTTClient), Retain: d.keys.Retain,
		Header: header.Without("Content-Type"), ContentType: header.Get("Content-Type"),
	}, nil
}

type lineKey struct{ destination, scheme, broker, clientID string }

// A line is the connection that a destination shares with its successor during
// a reload, since two with one client id would evict each other.
type line struct {
	conn lazy.Conn[*link]

	mu      sync.Mutex
	dialers []*dialer // the last has the newest credentials
}

func newLine() *line {
	l := new(line)
	l.conn.Dial, l.conn.Hang = l.dial, (*link).close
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
