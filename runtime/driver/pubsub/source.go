package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"time"

	gcppubsub "cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxPrefetchBytes = 64 << 20
	// maxLease is the longest that a message stays hidden after a crash.
	maxLease = 30 * time.Second
	// maxHold is how long the relay may keep one, which is as long as a subscription can.
	maxHold    = 31 * 24 * time.Hour
	probeLimit = 10 * time.Second
)

// Source returns one that reads a subscription.
func Source(keys settings.PubSubInput) driver.Source {
	keys.Prefetch = min(keys.WithDefaults().Prefetch, math.MaxInt32)
	return subscribe.New(&consumer{keys: keys}, keys.Reconnect, keys.Subscription)
}

type consumer struct {
	keys    settings.PubSubInput
	host    *driver.Host
	service service
	name    string
}

func (c *consumer) Open(h *driver.Host) (err error) {
	if c.name, err = cloudname.PubSubPath(c.keys.GCP.Project, cloudname.Subscriptions, c.keys.Subscription); err != nil {
		return fmt.Errorf("subscription %w", err)
	}
	c.host = h
	c.service, err = locate(c.keys.GCP)
	return err
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	client, err := c.service.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return c.probe(ctx, client)
}

func (c *consumer) probe(ctx context.Context, client *gcppubsub.Client) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	_, err := once(ctx, client.SubscriptionAdminClient.GetSubscription, &pubsubpb.GetSubscriptionRequest{Subscription: c.name})
	return exists(err)
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	pulls := &pulls{stop: ctx, opened: s.Connected}
	client, err := c.service.connect(ctx, grpc.WithChainStreamInterceptor(pulls.open))
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(c.host.Work, func() { client.Close() })() // or the last acks may be tried for a minute
	if err = c.probe(ctx, client); err == nil {
		subscriber := client.Subscriber(c.name)
		subscriber.ReceiveSettings = gcppubsub.ReceiveSettings{
			MaxOutstandingMessages: c.keys.Prefetch, MaxOutstandingBytes: maxPrefetchBytes,
			MaxDurationPerAckExtension: maxLease, MaxExtension: maxHold,
		}
		err = subscriber.Receive(ctx, func(receiving context.Context, m *gcppubsub.Message) { c.handle(ctx, receiving, s, m) })
		err = describe(pulls.cause(err), true)
	}
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return errors.New(driver.Explain(err))
}

// handle returns once m is settled, since that is when the SDK frees its place
// in prefetch, and lets the next message of its ordering key through.
func (c *consumer) handle(ctx, receiving context.Context, s *subscribe.Session, m *gcppubsub.Message) {
	outcome := make(chan bool, 1)
	if s.Submit(receiving, c.message(m), subscribe.SettleFunc(func(final bool) { outcome <- final })) != nil {
		m.Nack()
		return
	}
	var final bool
	select {
	case final = <-outcome:
	case <-receiving.Done():
		if ctx.Err() != nil { // a stop waits for it, but after a failure no ack would be sent
			final = <-outcome
		}
	}
	if final {
		m.Ack()
		return
	}
	// A subscription with no retry policy sends it again at once.
	_ = backoff.Sleep(receiving, s.Delay(*cmp.Or(m.DeliveryAttempt, new(1))))
	m.Nack()
}

func (c *consumer) message(from *gcppubsub.Message) *message.Message {
	header := make(message.Header, 0, len(from.Attributes))
	for name, text := range from.Attributes {
		header = append(header, message.NewField(name, text))
	}
	mapping.Sort(header)
	attributes := append(make([]value.Member, 0, 7),
		mapping.Text("pubsub.message_id", from.ID), mapping.Time("pubsub.publish_time", from.PublishTime), mapping.Text("pubsub.subscription", c.name))
	if from.OrderingKey != "" {
		attributes = append(attributes, mapping.Text("pubsub.ordering_key", from.OrderingKey))
	}
	if from.DeliveryAttempt != nil {
		attributes = append(attributes, mapping.Int("pubsub.delivery_attempt", int64(*from.DeliveryAttempt)))
	}
	m := mapping.Incoming(from.Data, cmp.Or(header.Get("Subject"), path.Base(c.name)), header, from.OrderingKey, attributes...)
	if !mapping.AdoptKey(m) {
		m.SetID(from.ID)
	}
	m.Sent = &message.Sent{Key: mapping.KeyBytes(from.OrderingKey), Time: from.PublishTime}
	return m
}
