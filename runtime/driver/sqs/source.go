package sqs

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	defaultVisibility = 30 * time.Second
	// callLimit bounds a request, beyond any time that it is told to wait.
	callLimit = 10 * time.Second
	// maxHelpers is how many more receives run at once while the queue has a backlog.
	maxHelpers = 7
	// lastAnswer is how long a receive may go on after a stop. What it brings is
	// then given back, where a cut connection would leave it hidden.
	lastAnswer = 250 * time.Millisecond
)

// Source returns one that reads a queue.
func Source(keys settings.SQSInput) driver.Source { return newSource("sqs", keys, plain) }

// Notifications returns a source that reads a queue which is subscribed to a topic of SNS.
func Notifications(keys settings.SQSInput) driver.Source { return newSource("sns", keys, notification) }

// Events returns a source that reads a queue which is the target of a rule of EventBridge.
func Events(keys settings.SQSInput) driver.Source { return newSource("eventbridge", keys, event) }

func newSource(service amazon.Service, keys settings.SQSInput, unwrap func(*received)) driver.Source {
	keys = keys.WithDefaults()
	return subscribe.New(&consumer{service: service, keys: keys, unwrap: unwrap}, keys.Reconnect, keys.QueueURL)
}

type consumer struct {
	service amazon.Service
	keys    settings.SQSInput
	unwrap  func(*received)

	host   *driver.Host
	queue  *queue
	leases *leases
}

func (c *consumer) Open(h *driver.Host) (err error) {
	if c.keys.WaitTime > cloudname.SQSMaxWait || c.keys.VisibilityTimeout > cloudname.SQSMaxVisibility {
		return errors.New("wait_time must be at most 20s, and visibility_timeout at most 12h")
	}
	if c.queue, err = openQueue(h, c.service, c.keys.AWS, c.keys.QueueURL); err != nil {
		return err
	}
	c.host, c.leases = h, newLeases(h, c.queue)
	h.OnClose(func(context.Context) { c.leases.flush() }) // in case the stop finds it between connections
	return nil
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	_, err := c.queue.visibility(ctx)
	return err
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	r := &receiver{consumer: c, session: s, visibility: c.visibility(ctx), slots: make(chan struct{}, maxHelpers)}
	err := r.run(ctx)
	if ctx.Err() == nil {
		return errors.New(driver.Explain(err))
	}
	s.Wait()
	c.leases.flush()
	c.queue.config.CloseIdle()
	return nil
}

func (c *consumer) visibility(ctx context.Context) time.Duration {
	if c.keys.VisibilityTimeout > 0 {
		return max(c.keys.VisibilityTimeout, time.Second)
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	own, _ := c.queue.visibility(ctx) // the relay need not be allowed to ask
	return cmp.Or(own, defaultVisibility)
}

// A receiver fetches messages until a receive fails.
type receiver struct {
	*consumer
	session    *subscribe.Session
	visibility time.Duration
	helpers    sync.WaitGroup
	slots      chan struct{}
}

func (r *receiver) run(ctx context.Context) error {
	defer r.helpers.Wait()
	var failed atomic.Bool
	defer failed.Store(true)
	for wait := time.Second; ; wait = r.keys.WaitTime { // the first is short, as readiness waits for it
		full, err := r.receive(ctx, wait)
		if err != nil {
			return err
		}
		if full {
			r.help(ctx, &failed)
		}
	}
}

// help adds a receive at a time, until the backlog is gone. A FIFO queue gives no two of them the same group.
func (r *receiver) help(ctx context.Context, failed *atomic.Bool) {
	select {
	case r.slots <- struct{}{}:
		r.helpers.Go(func() {
			for full := true; full && !failed.Load(); {
				full, _ = r.receive(ctx, time.Second) // a fault that lasts will show in run
			}
			<-r.slots
		})
	default:
	}
}

// receive hands over the messages of one call, and reports whether it brought all that it could.
func (r *receiver) receive(ctx context.Context, wait time.Duration) (full bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	call, cancel := context.WithTimeout(r.host.Work, wait+callLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastAnswer, cancel) })()
	out, err := r.queue.client.ReceiveMessage(call, &awssqs.ReceiveMessageInput{
		QueueUrl: r.queue.url, MaxNumberOfMessages: int32(r.keys.Prefetch),
		WaitTimeSeconds: amazon.Seconds(wait), VisibilityTimeout: amazon.Seconds(r.visibility),
		MessageAttributeNames:       []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{"ApproximateReceiveCount", "SentTimestamp", "MessageGroupId"},
	})
	if err != nil {
		return false, r.service.Error(err)
	}
	r.session.Connected()
	for i, lease := range r.leases.hold(out.Messages, r.visibility) {
		p := newReceived(&out.Messages[i], r.keys.QueueURL)
		r.unwrap(p)
		if p.confirmation != "" {
			r.host.Log.Warn("a confirmation from SNS is deleted, and not acted on", "type", p.confirmation, "topic", p.subject,
				"help", "if you want the subscription, request it again and confirm it in AWS")
			lease.Settle(true)
		} else if r.session.Submit(ctx, p.message(), lease) != nil {
			lease.giveBack(time.Second)
		}
	}
	return len(out.Messages) == r.keys.Prefetch, nil
}
