package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// streamOffset is the argument that says where to read a stream queue from, and the header that its messages get.
const streamOffset = "x-stream-offset"

// ackLimit is how long the source asks to keep a message, of a broker that lets a consumer say.
const ackLimit = 7 * 24 * time.Hour

var (
	errCancelled = errors.New("the broker cancelled the consumer, as it does when a queue is deleted")
	errStream    = errors.New("it is a stream, which keeps no position for its readers; bind a quorum or classic queue beside it, and read that")
)

// Source returns a source that consumes a queue.
func Source(s settings.AMQPInput) driver.Source {
	s = s.WithDefaults()
	return subscribe.New(&consumer{keys: s, dialer: dialer{keys: s.AMQPClient}}, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	keys   settings.AMQPInput
	dialer dialer
	// notStream says that the broker has refused an offset for the queue.
	notStream bool
	// held counts the messages that the relay has. stalledAt is its value when a connection ended with no room for more, or 0.
	held      atomic.Int64
	stalledAt int64
}

func (c *consumer) Open(h *driver.Host) error { return c.dialer.open(h, c.keys.FailoverURLs...) }

func (c *consumer) Probe(ctx context.Context, url string) error {
	conn, err := c.dialer.dial(ctx, url)
	if err != nil {
		return err
	}
	defer conn.close()
	if c.keys.Declare {
		return nil
	}
	return conn.within(ctx, func() error { return conn.withChannel(c.findQueue) })
}

func (c *consumer) findQueue(ch *amqp091.Channel) error {
	_, err := ch.QueueDeclarePassive(c.keys.Queue, true, false, false, false, nil)
	return err
}

func (c *consumer) declare(conn *amqpConn) error {
	err := conn.ensure(c.findQueue, func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(c.keys.Queue, true, false, false, false, nil)
		return err
	})
	if err != nil || c.keys.Exchange == "" {
		return err
	}
	if err := conn.ensureExchange(c.keys.Exchange); err != nil {
		return err
	}
	return conn.withChannel(func(ch *amqp091.Channel) error {
		return ch.QueueBind(c.keys.Queue, c.keys.RoutingKey, c.keys.Exchange, false, nil)
	})
}

// A subscription is the consumer on one connection. The client queues its
// deliveries, so heartbeats go on while nobody takes them.
type subscription struct {
	*amqp091.Channel
	deliveries  <-chan amqp091.Delivery
	closed      <-chan *amqp091.Error
	cancelled   <-chan string
	mayBeStream bool
}

func (c *consumer) subscribe(conn *amqpConn, sub *subscription) error {
	if c.keys.Declare {
		if err := c.declare(conn); err != nil {
			return err
		}
	}
	arguments := amqp091.Table{"x-consumer-timeout": ackLimit.Milliseconds()}
	// Nothing tells a queue's type but whether it takes an offset. A stream then shows itself by its first message.
	if !c.notStream && conn.Properties["product"] == "RabbitMQ" {
		arguments[streamOffset] = "first"
		err := c.consume(conn, sub, arguments)
		if e, ok := errors.AsType[*amqp091.Error](err); !ok || e.Code != amqp091.PreconditionFailed {
			sub.mayBeStream = true
			return err
		}
		c.notStream = true
		delete(arguments, streamOffset)
	}
	return c.consume(conn, sub, arguments)
}

func (c *consumer) consume(conn *amqpConn, sub *subscription, arguments amqp091.Table) (err error) {
	if sub.Channel, err = conn.Channel(); err != nil {
		return err
	}
	sub.closed, sub.cancelled = sub.NotifyClose(make(chan *amqp091.Error, 1)), sub.NotifyCancel(make(chan string, 1))
	if err := sub.Qos(c.keys.Prefetch, 0, false); err != nil {
		return err
	}
	sub.deliveries, err = sub.Consume(c.keys.Queue, c.dialer.name, false, false, false, false, arguments)
	return err
}

// end waits until the broker ends the subscription, and says why.
func (sub *subscription) end() error {
	if _, ok := <-sub.cancelled; ok {
		return errCancelled
	}
	if err := <-sub.closed; err != nil {
		return err
	}
	return amqp091.ErrClosed
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	// A broker takes back what is unacknowledged for too long. To fetch that again
	// during an outage would pile up copies, and use up the deliveries that a queue allows.
	for c.stalledAt > 0 && c.held.Load() >= c.stalledAt {
		if backoff.Sleep(ctx, 50*time.Millisecond) != nil {
			return nil
		}
	}
	c.stalledAt = 0
	conn, err := c.dialer.dial(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.close()
	var sub subscription
	setUp, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := conn.within(setUp, func() error { return c.subscribe(conn, &sub) }); err != nil {
		return err
	}
	s.Connected()
	feeding, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(sub.end()) }()
	var unsent []uint64
	for feeding.Err() == nil {
		select {
		case d, ok := <-sub.deliveries:
			if !ok {
				<-feeding.Done()
			} else if sub.mayBeStream && d.Headers[streamOffset] != nil {
				return subscribe.End{Err: fmt.Errorf("queue %s: %w", c.keys.Queue, errStream)}
			} else if c.hand(feeding, s, &d) != nil {
				unsent = append(unsent, d.DeliveryTag)
			}
		case <-feeding.Done():
		}
	}
	if ctx.Err() == nil {
		if held := c.held.Load(); held >= int64(c.keys.Prefetch) || unsent != nil {
			c.stalledAt = held
		}
		return context.Cause(feeding)
	}
	err = conn.briefly(func() error { return sub.giveBack(c.dialer.name, unsent) })
	s.Wait()
	return cmp.Or(err, conn.briefly(sub.Close)) // the answer shows that the broker has the acks
}

// giveBack stops the flow, and returns what was not handed over for other replicas to take.
func (sub *subscription) giveBack(consumer string, unsent []uint64) error {
	if err := sub.Cancel(consumer, false); err != nil {
		return err
	}
	for d := range sub.deliveries {
		unsent = append(unsent, d.DeliveryTag)
	}
	for _, tag := range unsent {
		if err := sub.Nack(tag, false, true); err != nil {
			return err
		}
	}
	return nil
}

// hand never returns a failed message, since a quorum queue drops one that is returned too often.
// That is left to the end of the channel, which is also all that an error of Ack can mean.
func (c *consumer) hand(ctx context.Context, s *subscribe.Session, d *amqp091.Delivery) error {
	channel, tag := d.Acknowledger, d.DeliveryTag
	c.held.Add(1)
	err := s.SubmitWithRetry(ctx, incoming(d, c.keys.Queue), subscribe.SettleFunc(func(final bool) {
		c.held.Add(-1)
		if final {
			_ = channel.Ack(tag, false)
		}
	}))
	if err != nil {
		c.held.Add(-1)
	}
	return err
}
