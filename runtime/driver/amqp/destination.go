package amqp

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var errBlocked = errors.New("the broker has blocked publishing, as it does when short of memory or disk")

// Destination returns a destination that publishes each message.
func Destination(s settings.AMQPOutput) driver.Destination {
	s = s.WithDefaults()
	d := &destination{keys: s, dialer: dialer{keys: s.AMQPClient}}
	d.conn.Dial = func(ctx context.Context) (*amqpConn, error) { return d.dialer.dial(ctx, s.URL) }
	d.conn.Disconnect = (*amqpConn).close
	d.shared.Dial, d.shared.Disconnect = d.openPublisher, func(*publisher) {} // it has closed, or its connection is about to
	return d
}

type destination struct {
	keys       settings.AMQPOutput
	dialer     dialer
	user       string
	carrier    *mapping.Carrier
	conn       connection.Lazy[*amqpConn]
	shared     connection.Lazy[*publisher]
	unroutable metric.Counter
	warnings   *host.LogSummary
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) error {
	d.unroutable = metric.Lazy(h.Metrics, metric.Unroutable, h.Name)
	d.warnings = h.Warnings("the broker dropped a message that no queue is bound to take", "bind a queue, or correct routing_key", 10*time.Second)
	d.carrier = mapping.NewCarrier(h, &d.keys.Payload, mapping.Protocol{Sources: []string{"amqp"}, Spellings: []string{"traceparent", "tracestate"}})
	if err := d.dialer.open(h); err != nil {
		return err
	}
	uri, err := d.dialer.locate(d.keys.URL)
	d.user = uri.Username
	return err
}

func (d *destination) Close() error {
	d.shared.Close()
	d.conn.Close()
	return nil
}

func (d *destination) openPublisher(ctx context.Context) (p *publisher, _ error) {
	conn, err := d.conn.Get(ctx)
	if err == nil && conn.IsClosed() {
		d.conn.Drop(conn)
		conn, err = d.conn.Get(ctx)
	}
	if err != nil {
		return nil, err
	}
	err = conn.within(ctx, func() (err error) {
		if d.keys.Declare {
			if err := conn.ensureExchange(d.keys.Exchange); err != nil {
				return err
			}
		}
		p, err = newPublisher(conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (d *destination) publisher(ctx context.Context) (*publisher, error) {
	p, err := d.shared.Get(ctx)
	if err == nil && (p.channel.IsClosed() || !d.isCurrent(p.conn)) {
		d.shared.Drop(p)
		p, err = d.shared.Get(ctx)
	}
	if err == nil && p.conn.blocked.Load() {
		return nil, errBlocked
	}
	return p, err
}

func (d *destination) isCurrent(conn *amqpConn) bool {
	current, _ := d.conn.Peek()
	return conn == current
}

func (d *destination) Check(ctx context.Context, _ string) error {
	_, err := d.publisher(ctx)
	return err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	var errs [1]error
	d.SendBatch(ctx, []*message.Message{m}, errs[:])
	return nil, errs[0]
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	var letters []*letter
	var places []int
	for i, m := range msgs {
		var l *letter
		if l, errs[i] = d.outgoing(m.Clone()); errs[i] == nil { // a blocked write outlives the attempt
			letters, places = append(letters, l), append(places, i)
		}
	}
	if len(letters) == 0 {
		return
	}
	var retried map[string]error // by routing key
	for n, err := range d.publish(ctx, letters) {
		key := letters[n].key
		if _, unroutable := errors.AsType[*returned](err); unroutable && !*d.keys.Mandatory {
			d.unroutable.Add(1)
			d.warnings.Log("exchange", d.keys.Exchange, "routing_key", key)
		} else if err == nil {
			errs[places[n]] = retried[key] // it must come after the one that is sent again
		} else if failure := d.classify(err); failure.Class == driver.Permanent {
			errs[places[n]] = failure
		} else {
			if retried == nil {
				retried = map[string]error{}
			}
			errs[places[n]], retried[key] = failure, failure
		}
	}
}

// publish returns the verdict on each letter.
func (d *destination) publish(ctx context.Context, letters []*letter) []error {
	p, err := d.publisher(ctx)
	if err != nil {
		return slices.Repeat([]error{err}, len(letters))
	}
	start, gone := time.Now(), make(chan struct{})
	defer close(gone)
	errs, err := connection.Detach(ctx, func() ([]error, error) {
		errs := p.publish(d.keys.Exchange, letters, gone)
		for i, err := range errs {
			if closesChannel(err) {
				errs[i] = d.publishAlone(p.conn, letters[i], gone)
			}
		}
		return errs, nil
	})
	if err != nil && p.conn.blocked.Load() {
		return slices.Repeat([]error{errBlocked}, len(letters))
	}
	d.conn.Report(ctx, p.conn, start)
	if err == nil {
		return errs
	}
	return slices.Repeat([]error{err}, len(letters))
}

// closesChannel reports whether err is a refusal that fails every letter in flight, whichever it is about.
func closesChannel(err error) bool {
	_, unroutable := errors.AsType[*returned](err)
	e, ok := errors.AsType[*amqp091.Error](err)
	return ok && !unroutable && e.Server && e.Recover
}

// publishAlone finds out whether a refusal was about l, so that one bad message does not dead-letter others.
func (d *destination) publishAlone(conn *amqpConn, l *letter, gone <-chan struct{}) error {
	select {
	case <-gone:
		return context.Canceled
	default:
	}
	if d.keys.Declare { // it may have been deleted
		if err := conn.ensureExchange(d.keys.Exchange); err != nil {
			return err
		}
	}
	p, err := newPublisher(conn)
	if err != nil {
		return err
	}
	defer p.channel.Close()
	return p.publish(d.keys.Exchange, []*letter{l}, gone)[0]
}

func (d *destination) classify(err error) *driver.Error {
	e, ok := errors.AsType[*amqp091.Error](err)
	switch {
	case errors.Is(err, errNack):
		return driver.Fail(driver.Transient, err, "amqp:nack", "5xx")
	case errors.Is(err, errBlocked):
		return &driver.Error{Class: driver.RateLimited, Tags: []string{"amqp:blocked", "429"}, RetryAfter: 5 * time.Second, Err: err}
	case !ok:
		return driver.Classify(err)
	}
	tag := "amqp:" + strconv.Itoa(e.Code)
	// The client makes up a 403 for any handshake that is cut short, so only the broker's own word is final.
	switch {
	case !e.Server:
	case e.Code == amqp091.NoRoute && d.keys.RoutingKey.Func == nil && d.keys.RoutingKey.IsSet(): // the queue is missing for every message
		return driver.Refuse(err, tag)
	case slices.Contains([]int{402, 403, 404, 530, 540}, e.Code):
		return driver.Refuse(err, tag)
	case slices.Contains([]int{311, 312, 313, 406}, e.Code):
		return driver.Fail(driver.Permanent, err, tag)
	}
	failure := driver.Fail(driver.Transient, err, tag, "connect")
	failure.Refusal = e.Code == amqp091.AccessRefused
	return failure
}

// KeepsOrder makes it a [driver.Merger].
func (*destination) KeepsOrder() bool { return true }
