package eventhubs

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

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

func (d *destination) Open(*driver.Host) (err error) {
	d.Prepare(service, azure.Form{Payload: &d.keys.Payload, Key: d.keys.Key, KeyName: "key"}, d.dial)
	d.hub, err = openHub(d.keys.Azure, d.keys.Topic, d.login)
	return err
}

func (d *destination) dial(ctx context.Context) (azure.Link, error) {
	producer, err := d.hub.producer()
	if err != nil {
		return nil, err
	}
	if _, err := producer.NewEventDataBatch(ctx, nil); err != nil { // which asks the link for its limit
		azure.Hang(producer)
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
	batch, err := l.NewEventDataBatch(ctx, &azeventhubs.EventDataBatchOptions{PartitionKey: azure.Optional(letters[0].Key)})
	if err != nil {
		return 1, err
	}
	for _, letter := range letters {
		event := &azeventhubs.EventData{Body: letter.Body, Properties: letter.Properties, ContentType: azure.Optional(letter.ContentType), MessageID: &letter.ID}
		if err = batch.AddEventData(event, nil); err != nil {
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
