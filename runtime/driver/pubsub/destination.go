package pubsub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	gcppubsub "cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	maxCallMessages = 1000
	// maxCallBytes leaves room for the topic's name in the service's 10MB.
	maxCallBytes = 10_000_000 - 1024
	// maxCalls is how many calls a batch makes at once.
	maxCalls = 64
)

var errUnanswered = driver.Fail(driver.Transient, errors.New("the answer does not have an id for each message"), "5xx")

// Destination returns one that publishes to a topic.
func Destination(keys settings.PubSubOutput) driver.Destination { return &destination{keys: keys} }

type destination struct {
	keys    settings.PubSubOutput
	carrier *mapping.Carrier
	// topic is the full name, unless it depends on the message.
	topic  string
	client connection.Lazy[*gcppubsub.Client]
}

func (d *destination) Open(h *driver.Host) (err error) {
	if d.keys.Topic.Func == nil {
		if d.topic, err = cloudname.PubSubPath(d.keys.GCP.Project, cloudname.Topics, d.keys.Topic.Text); err != nil {
			return fmt.Errorf("topic %w", err)
		}
	}
	service, err := locate(d.keys.GCP)
	d.client.Dial = func(context.Context) (*gcppubsub.Client, error) { return service.connect(h.Work) }
	d.client.Disconnect = func(c *gcppubsub.Client) { c.Close() }
	d.carrier = mapping.NewCarrier(h, &d.keys.Payload, mapping.Protocol{Sources: []string{"pubsub"}, Spellings: []string{"content-type"}})
	return err
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Close() error {
	d.client.Close()
	return nil
}

func (d *destination) Check(ctx context.Context, _ string) error {
	if d.topic == "" {
		return nil
	}
	client, err := d.client.Get(ctx)
	if err != nil {
		return err
	}
	_, err = once(ctx, client.TopicAdminClient.GetTopic, &pubsubpb.GetTopicRequest{Topic: d.topic})
	return exists(err)
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	e := d.prepare(m)
	if e.err == nil {
		d.publish(ctx, []*entry{e})
	}
	if e.err != nil {
		return nil, e.err
	}
	return &driver.Reply{Status: http.StatusOK, Header: message.Header{{Name: "Pubsub-Message-Id", Value: e.id}}}, nil
}

// SendBatch publishes to each topic and ordering key side by side, since a call takes only one of each.
func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	entries, units := make([]*entry, len(msgs)), map[[2]string][]*entry{}
	for i, m := range msgs {
		e := d.prepare(m)
		entries[i] = e
		if e.err == nil {
			unit := [2]string{e.topic, e.message.OrderingKey}
			units[unit] = append(units[unit], e)
		}
	}
	var running sync.WaitGroup
	slots := make(chan struct{}, maxCalls)
	for _, unit := range units {
		slots <- struct{}{}
		running.Go(func() {
			d.publish(ctx, unit)
			<-slots
		})
	}
	running.Wait()
	for i, e := range entries {
		errs[i] = e.err
	}
}

// publish sends entries of one topic and key in order, and sets the outcome of each.
//
// The service takes or refuses a call as a whole, so one that it finds invalid is
// halved until the messages at fault are alone. Behind a call that may be retried,
// the rest of an ordering key share its error, so that they are retried after it.
func (d *destination) publish(ctx context.Context, entries []*entry) {
	for limit := maxCallMessages; len(entries) > 0; {
		n := fitting(entries, limit)
		err := d.call(ctx, entries[:n])
		if n > 1 && errors.Is(err, refusal(codes.InvalidArgument)) {
			limit = n / 2
			continue
		}
		if err == nil {
			limit = min(2*limit, maxCallMessages)
		} else if entries[0].message.OrderingKey != "" && driver.Classify(err).Class != driver.Permanent {
			n = len(entries)
		}
		for _, e := range entries[:n] {
			e.err = err
		}
		entries = entries[n:]
	}
}

// fitting returns how many entries, up to limit, go in the next call.
func fitting(entries []*entry, limit int) int {
	size := 0
	for i, e := range entries {
		if size += e.size; i == limit || size > maxCallBytes {
			return i
		}
	}
	return len(entries)
}

func (d *destination) call(ctx context.Context, entries []*entry) error {
	request := &pubsubpb.PublishRequest{Topic: entries[0].topic, Messages: make([]*pubsubpb.PubsubMessage, len(entries))}
	for i, e := range entries {
		request.Messages[i] = e.message
	}
	client, err := d.client.Get(ctx)
	if err != nil {
		return err
	}
	defer d.client.Report(ctx, client, time.Now())
	response, err := once(ctx, client.TopicAdminClient.Publish, request)
	if d.topic == "" && errors.Is(err, refusal(codes.NotFound)) { // the message chose the topic
		driver.Classify(err).Refusal = false
	}
	if err != nil {
		return err
	}
	if len(response.MessageIds) != len(entries) {
		return errUnanswered
	}
	for i, e := range entries {
		e.id = response.MessageIds[i]
	}
	return nil
}

// KeepsOrder makes it a [driver.Merger].
func (*destination) KeepsOrder() bool { return true }
