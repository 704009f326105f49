// Package amqp connects a relay to an AMQP 0-9-1 broker, such as RabbitMQ.
//
// A source acknowledges each message by itself once it is final, and until then
// keeps it. A destination succeeds when the broker confirms the message.
package amqp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// patience bounds connecting and declaring.
	patience = 30 * time.Second
	// farewell bounds each step of ending a connection.
	farewell = 5 * time.Second
)

// A dialer makes the connections of one source or destination.
type dialer struct {
	keys settings.AMQPClient
	tls  *tls.Config
	name string
}

func (d *dialer) open(h *driver.Host, failover ...string) (err error) {
	d.name = mapping.ClientName(h)
	if d.tls, err = tlsconf.Client(d.keys.TLS); err != nil {
		return err
	}
	for _, address := range append([]string{d.keys.URL}, failover...) {
		if _, err := d.locate(address); err != nil {
			return err
		}
	}
	return nil
}

func (d *dialer) locate(address string) (amqp091.URI, error) {
	uri, err := amqp091.ParseURI(address)
	switch {
	case err != nil || strings.HasSuffix(address, "://"): // err would quote the password
		return uri, errors.New("url is not of the form amqp://user:password@host:port/vhost, with special characters percent-encoded")
	case d.tls != nil && uri.Scheme != "amqps":
		return uri, errors.New("tls needs a url that starts with amqps://")
	}
	uri.Username, uri.Password = cmp.Or(d.keys.Username, uri.Username), cmp.Or(d.keys.Password, uri.Password)
	return uri, nil
}

// An amqpConn can be cut, which is the only way to end a call that the broker does not answer.
type amqpConn struct {
	*amqp091.Connection
	socket  net.Conn
	blocked atomic.Bool
}

func (d *dialer) dial(ctx context.Context, address string) (*amqpConn, error) {
	uri, err := d.locate(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c := new(amqpConn)
	if c.socket, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))); err != nil {
		return nil, err
	}
	config := amqp091.Config{
		TLSClientConfig: d.tls.Clone(), Properties: amqp091.NewConnectionProperties(),
		Dial: func(string, string) (net.Conn, error) { return closingConn{c.socket}, nil },
	}
	config.Properties.SetClientConnectionName(d.name)
	if len(uri.AuthMechanism) == 0 || d.keys.Username != "" || d.keys.Password != "" {
		config.SASL = []amqp091.Authentication{uri.PlainAuth()}
	}
	err = c.within(ctx, func() (err error) {
		c.Connection, err = amqp091.DialConfig(address, config)
		return err
	})
	if err != nil {
		c.socket.Close()
		return nil, err
	}
	go func(notices <-chan amqp091.Blocking) {
		for notice := range notices {
			c.blocked.Store(notice.Active)
		}
	}(c.NotifyBlocked(make(chan amqp091.Blocking, 1)))
	return c, nil
}

// A closingConn closes a socket when a read fails, as after missed heartbeats. The
// client would first wait for a write that may be blocked for good.
type closingConn struct{ net.Conn }

func (c closingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.Close()
	}
	return n, err
}

// within makes calls to the broker, and cuts the connection if ctx ends first.
func (c *amqpConn) within(ctx context.Context, calls func() error) error {
	stop := context.AfterFunc(ctx, func() { c.socket.Close() })
	if err := calls(); stop() {
		return err
	}
	return ctx.Err()
}

// briefly is within for the calls that end a connection.
func (c *amqpConn) briefly(calls func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	return c.within(ctx, calls)
}

func (c *amqpConn) close() {
	if !c.blocked.Load() { // or the broker would not read it
		_ = c.briefly(c.Close) // the socket closes either way
	}
	c.socket.Close()
}

// withChannel lends use a channel of its own, since a refusal closes the one that it comes on.
func (c *amqpConn) withChannel(use func(*amqp091.Channel) error) error {
	ch, err := c.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	return use(ch)
}

// ensure creates what find does not find. What exists may have other arguments, as a quorum queue does.
func (c *amqpConn) ensure(find, create func(*amqp091.Channel) error) error {
	err := c.withChannel(find)
	if e, ok := errors.AsType[*amqp091.Error](err); ok && e.Code == amqp091.NotFound {
		return c.withChannel(create)
	}
	return err
}

func (c *amqpConn) ensureExchange(name string) error {
	return c.ensure(
		func(ch *amqp091.Channel) error {
			return ch.ExchangeDeclarePassive(name, "topic", true, false, false, false, nil)
		},
		func(ch *amqp091.Channel) error {
			return ch.ExchangeDeclare(name, "topic", true, false, false, false, nil)
		})
}
