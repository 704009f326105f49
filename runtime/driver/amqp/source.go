package amqp

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var errCancelled = errors.New("the broker cancelled the consumer, as it does when a queue is deleted")

// Source returns a source that consumes a queue.
func Source(s settings.AMQPInput) driver.Source {
	return subscribe.New(&consumer{keys: s, dialer: dialer{keys: s.AMQPClient}}, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	keys     settings.AMQPInput
	dialer   dialer
	failures atomic.Int32 // messages in a row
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

func (c *consumer) declare(conn *connection) error {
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
		return ch.QueueBind(c.keys.Queue, cmp.Or(c.keys.RoutingKey, "#"), c.keys.Exchange, false, nil)
	})
}

// A subscription is the consumer on one connection. The client queues its
// deliveries, so heartbeats go on while nobody takes them.
type subscription struct {
	*amqp091.Channel
	deliveries <-chan amqp091.Delivery
	closed     <-chan *amqp091.Error
	cancelled  <-chan string
}

func (c *consumer) subscribe(conn *connection, sub *subscription) (err error) {
	if c.keys.Declare {
		if err := c.declare(conn); err != nil {
			return err
		}
	}
	if sub.Channel, err = conn.Channel(); err != nil {
		return err
	}
	sub.closed, sub.cancelled = sub.NotifyClose(make(chan *amqp091.Error, 1)), sub.NotifyCancel(make(chan string, 1))
	if err := sub.Qos(cmp.Or(c.keys.Prefetch, 64), 0, false); err != nil {
		return err
	}
	sub.deliveries, err = sub.Consume(c.keys.Queue, c.dialer.name, false, false, false, false, nil)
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
			} else if s.Submit(feeding, incoming(&d, c.keys.Queue), c.settler(sub.Channel, d.DeliveryTag)) != nil {
				unsent = append(unsent, d.DeliveryTag)
			}
		case <-feeding.Done():
		}
	}
	if ctx.Err() == nil {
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

// settler ignores errors: they mean that the channel has closed, which returns the message to its queue.
func (c *consumer) settler(ch *amqp091.Channel, tag uint64) subscribe.SettleFunc {
	return func(final bool) {
		if final {
			c.failures.Store(0)
			_ = ch.Ack(tag, false)
			return
		}
		wait := backoff.Wait(int(c.failures.Add(1)), 500*time.Millisecond, 10*time.Second, "equal")
		time.AfterFunc(wait, func() { _ = ch.Nack(tag, false, true) })
	}
}
