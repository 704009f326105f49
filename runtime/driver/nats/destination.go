package nats

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/natsconn"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns a destination that publishes to a subject.
func New(s settings.NATSOutput) driver.Destination { return &destination{settings: s} }

type destination struct {
	settings settings.NATSOutput
	encoder  natsconn.Encoder
	conn     connection.Lazy[*natsconn.Conn]
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) error {
	dialer, err := natsconn.NewDialer(h, &d.settings.NATS)
	d.encoder = natsconn.NewEncoder(h, &d.settings)
	d.conn.Dial = func(ctx context.Context) (*natsconn.Conn, error) { return dialer.Dial(ctx, d.settings.URL) }
	d.conn.Disconnect = (*natsconn.Conn).Close
	return err
}

// connect replaces a connection that has closed since the last send.
func (d *destination) connect(ctx context.Context) (*natsconn.Conn, error) {
	conn, err := d.conn.Get(ctx)
	if err != nil || conn.Life.Err() == nil {
		return conn, err
	}
	d.conn.Drop(conn)
	return d.conn.Get(ctx)
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	msg, err := d.encoder.Encode(m)
	if err != nil {
		return nil, err
	}
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer d.conn.Report(ctx, conn, time.Now())
	w := conn.Watch(msg.Subject)
	defer conn.Unwatch(w)
	if err := conn.PublishMsg(msg); err != nil {
		return nil, natsconn.Classify(err)
	}
	err = conn.Sync(ctx)
	select {
	case <-w.Refused:
		return nil, w.Err
	default:
		return nil, err
	}
}

func (d *destination) Check(ctx context.Context, _ string) error {
	conn, err := d.connect(ctx)
	if err != nil {
		return err
	}
	return conn.Sync(ctx)
}

func (d *destination) Close() error {
	d.conn.Close()
	return nil
}
