package servicebus

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxSessions = 8
	// sessionIdle is how long a session is kept without a message.
	sessionIdle = time.Second
)

// Source returns one that reads a queue or a subscription. Beside a connection string, login may be nil.
func Source(keys settings.ServiceBusInput, login azure.Login) driver.Source {
	keys = keys.WithDefaults()
	c := &consumer{keys: keys, login: login, entity: cmp.Or(keys.Queue, keys.Topic+"/subscriptions/"+keys.Subscription)}
	return subscribe.New(c, keys.Reconnect, "sb://"+azure.Host(keys.Azure)+"/"+c.entity)
}

type consumer struct {
	keys   settings.ServiceBusInput
	login  azure.Login
	entity string

	account  azure.Account
	failures *host.LogSummary
}

func (c *consumer) Open(h *driver.Host) (err error) {
	if c.keys.Queue == "" && (c.keys.Topic == "" || c.keys.Subscription == "") {
		return errors.New("the name of the queue, topic or subscription is empty")
	}
	c.failures = h.Warnings("a lock was not kept or not settled, so its messages may come again",
		"if this goes on, check the network and lengthen the entity's lock duration", time.Minute)
	c.account, err = openAccount(c.keys.Azure, c.login)
	return err
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	client, err := newClient(c.account)
	if err != nil {
		return err
	}
	defer azure.Disconnect(client)
	_, err = attach(ctx, client, &c.keys)
	return err
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	client, err := newClient(c.account)
	if err != nil {
		return err
	}
	defer azure.Disconnect(client)
	whole, err := attach(ctx, client, &c.keys)
	if err == nil {
		s.Connected()
		r := &reader{consumer: c, session: s, stopping: ctx, room: make(chan struct{}, c.keys.Prefetch)}
		if whole != nil {
			err = r.readWhole(ctx, whole)
		} else {
			err = r.readSessions(ctx, client)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return errors.New(driver.Explain(err))
}

// A reader is the work of one connection.
type reader struct {
	*consumer
	session  *subscribe.Session
	stopping context.Context
	// room has an entry for each message that is locked or asked for.
	room chan struct{}
}

// reserve waits for room for one message, and takes what there is for up to limit.
func (r *reader) reserve(ctx context.Context, limit int) (n int, err error) {
	select {
	case r.room <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for n = 1; n < limit; n++ {
		select {
		case r.room <- struct{}{}:
		default:
			return n, nil
		}
	}
	return n, nil
}

func (r *reader) free(n int) {
	for range n {
		<-r.room
	}
}

func (r *reader) readWhole(ctx context.Context, link *azservicebus.Receiver) error {
	h := r.newHolder(link)
	defer h.close()
	limit := cap(r.room)
	if r.session.Intake.Settings().Ordering.IsOn() {
		limit = 1
	}
	for {
		n, err := r.reserve(ctx, limit)
		if err == nil {
			err = h.fetch(ctx, n)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) readSessions(ctx context.Context, client *azservicebus.Client) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for slots := make(chan struct{}, maxSessions); ; {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		link, err := acceptSession(ctx, client, &r.keys)
		switch {
		case err == nil:
			reading.Go(func() {
				r.readSession(ctx, link)
				<-slots
			})
		case azure.Is(err, "timeout", "session-cannot-be-locked"):
			<-slots
		default:
			return err
		}
	}
}

// readSession returns when the session is idle or lost. A fault of the connection shows in readSessions.
func (r *reader) readSession(ctx context.Context, link *azservicebus.SessionReceiver) {
	defer azure.Disconnect(link)
	h := r.newHolder(link)
	defer h.close()
	h.keepSession(link)
	for {
		if _, err := r.reserve(ctx, 1); err != nil {
			return
		}
		wait, cancel := context.WithTimeout(ctx, sessionIdle)
		err := h.fetch(wait, 1)
		cancel()
		if idle := azure.Is(err, "timeout"); ctx.Err() != nil || idle && h.held.Load() == 0 {
			return
		} else if err != nil && !idle {
			r.warn(err)
			return
		}
	}
}

func (c *consumer) warn(err error) { c.failures.Log("error", driver.Explain(service.Error(err))) }

func (c *consumer) incoming(in *azservicebus.ReceivedMessage) *message.Message {
	raw, session := in.RawAMQPMessage, azure.Text(in.SessionID)
	var id, correlation string
	if raw.Properties != nil { // the SDK's own fields miss ids that are no strings
		id, correlation = azure.Text(raw.Properties.MessageID), azure.Text(raw.Properties.CorrelationID)
	}
	attributes := []value.Member{
		mapping.Text("servicebus.entity", c.entity), mapping.Text("servicebus.message_id", id),
		mapping.Int("servicebus.delivery_count", int64(in.DeliveryCount)),
	}
	if in.SequenceNumber != nil {
		attributes = append(attributes, mapping.Int("servicebus.sequence_number", *in.SequenceNumber))
	}
	if in.EnqueuedTime != nil {
		attributes = append(attributes, mapping.Time("servicebus.enqueued_time", *in.EnqueuedTime))
	}
	if session != "" {
		attributes = append(attributes, mapping.Text("servicebus.session_id", session))
	}
	if correlation != "" {
		attributes = append(attributes, mapping.Text("servicebus.correlation_id", correlation))
	}
	m := mapping.Incoming(azure.Body(raw.Body.Data, raw.Body.Sequence, raw.Body.Value), cmp.Or(azure.Text(in.Subject), c.keys.Queue, c.keys.Topic),
		azure.Header(in.ApplicationProperties, in.ContentType), cmp.Or(session, c.entity), attributes...)
	m.Sent = &message.Sent{Key: mapping.KeyBytes(session), Properties: mapping.Properties(
		"message_id", id, "correlation_id", correlation, "subject", azure.Text(in.Subject), "to", azure.Text(in.To),
		"reply_to", azure.Text(in.ReplyTo), "reply_to_session_id", azure.Text(in.ReplyToSessionID), "partition_key", azure.Text(in.PartitionKey))}
	if in.EnqueuedTime != nil {
		m.Sent.Time = *in.EnqueuedTime
	}
	if !mapping.AdoptKey(m) && in.SequenceNumber != nil { // senders do not keep MessageId unique
		m.SetID(strings.Replace(c.entity, "/subscriptions/", "-", 1) + "-" + strconv.FormatInt(*in.SequenceNumber, 10))
	}
	return m
}
