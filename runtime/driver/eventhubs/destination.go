package eventhubs

import (
	"context"
	"errors"
	"math"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const maxKeyCharacters = 128

// Destination returns one that sends to an event hub. Beside a connection string, login may be nil.
func Destination(keys settings.EventHubsOutput, login azure.Login) driver.Destination {
	return &destination{keys: keys, login: login}
}

type destination struct {
	azure.Sender
	keys  settings.EventHubsOutput
	login azure.Login
	hub   *hub
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) (err error) {
	d.Prepare(h, service, azure.Form{
		Payload: &d.keys.Payload, Key: d.keys.Key, KeyName: "key", PropertyBytes: math.MaxInt, PropertiesBytes: math.MaxInt,
	}, d.dial)
	d.hub, err = openHub(d.keys.Azure, d.keys.Topic, d.login)
	return err
}

func (d *destination) dial(ctx context.Context) (azure.Link, error) {
	producer, err := d.hub.producer()
	if err != nil {
		return nil, err
	}
	if _, err := producer.NewEventDataBatch(ctx, nil); err != nil { // which asks the link for its limit
		azure.Disconnect(producer)
		return nil, err
	}
	return link{producer}, nil
}

type link struct{ *azeventhubs.ProducerClient }

func (l link) Check(ctx context.Context) error {
	_, err := l.GetEventHubProperties(ctx, nil)
	return err
}

func (l link) Send(ctx context.Context, letters []*azure.Letter) (int, error) {
	batch, err := l.NewEventDataBatch(ctx, &azeventhubs.EventDataBatchOptions{PartitionKey: azure.Optional(azure.Token(letters[0].Key, maxKeyCharacters))})
	if err != nil {
		return 1, err
	}
	for _, letter := range letters {
		if err = batch.AddEventData(outgoing(letter), nil); err != nil {
			break // it will lead the next call
		}
	}
	if n := int(batch.NumEvents()); n > 0 {
		return n, l.SendEventDataBatch(ctx, batch, nil)
	}
	if errors.Is(err, azeventhubs.ErrEventDataTooLarge) {
		return 1, service.Fail(azure.TooLarge, err)
	}
	return 1, service.Fail("argument-error", err)
}

func outgoing(l *azure.Letter) *azeventhubs.EventData {
	event := &azeventhubs.EventData{Body: l.Body, Properties: l.Properties, ContentType: azure.Optional(l.ContentType), MessageID: &l.ID}
	if l.Sent == nil {
		return event
	}
	event.MessageID = azure.Optional(l.Sent.Properties.Get("message_id")) // the service drops no repeats by it
	for _, f := range l.Sent.Properties {
		if f.Spelling() == "correlation_id" {
			event.CorrelationID = azure.Value(f)
		}
	}
	return event
}
