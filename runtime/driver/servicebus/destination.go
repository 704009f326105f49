package servicebus

import (
	"cmp"
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	maxBatch         = 100
	maxIDCharacters  = 128
	maxPropertyBytes = 32 << 10
	// maxPropertiesBytes leaves room in the service's 64KiB for its own properties.
	maxPropertiesBytes = 62 << 10
)

// Destination returns one that sends to a queue or a topic. Beside a connection string, login may be nil.
func Destination(keys settings.ServiceBusOutput, login azure.Login) driver.Destination {
	return &destination{keys: keys, login: login}
}

type destination struct {
	azure.Sender
	keys    settings.ServiceBusOutput
	login   azure.Login
	account azure.Account
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) (err error) {
	d.Prepare(h, service, azure.Form{
		Payload: &d.keys.Payload, Key: d.keys.GroupID, KeyName: "group_id", PropertyBytes: maxPropertyBytes, PropertiesBytes: maxPropertiesBytes,
	}, d.dial)
	if d.keys.Queue == "" && d.keys.Topic == "" {
		return errors.New("the name of the queue or topic is empty")
	}
	d.account, err = openAccount(d.keys.Azure, d.login)
	return err
}

func (d *destination) dial(ctx context.Context) (azure.Link, error) {
	client, err := newClient(d.account)
	if err != nil {
		return nil, err
	}
	l := &link{Client: client, entity: cmp.Or(d.keys.Queue, d.keys.Topic)}
	if l.sender, err = l.attach(ctx); err != nil {
		azure.Disconnect(client)
		return nil, err
	}
	return l, nil
}

type link struct {
	*azservicebus.Client
	entity string
	sender *azservicebus.Sender
}

func (l *link) attach(ctx context.Context) (*azservicebus.Sender, error) {
	sender, err := l.NewSender(l.entity, nil)
	if err != nil {
		return nil, err
	}
	if _, err := sender.NewMessageBatch(ctx, nil); err != nil { // which asks the link for its limit
		azure.Disconnect(sender)
		return nil, err
	}
	return sender, nil
}

func (l *link) Check(ctx context.Context) error {
	sender, err := l.attach(ctx)
	if err == nil {
		azure.Disconnect(sender)
	}
	return err
}

func (l *link) Send(ctx context.Context, letters []*azure.Letter) (int, error) {
	if len(letters) > 1 {
		batch, err := l.sender.NewMessageBatch(ctx, nil)
		if err != nil {
			return 1, err
		}
		for _, letter := range letters[:min(len(letters), maxBatch)] {
			if batch.AddMessage(outgoing(letter), nil) != nil {
				break // it will lead the next call
			}
		}
		if n := int(batch.NumMessages()); n > 0 {
			return n, l.sender.SendMessageBatch(ctx, batch, nil)
		}
	}
	err := l.sender.SendMessage(ctx, outgoing(letters[0]), nil) // alone, a message may be larger than a batch
	if errors.Is(err, azservicebus.ErrMessageTooLarge) {
		return 1, service.Fail(azure.TooLarge, err)
	}
	return 1, err
}

// originalID is the property that keeps a sender's MessageId. The service drops repeats by that field, and senders do not keep it unique.
const originalID = "X-Hikyaku-Original-Message-Id"

func outgoing(l *azure.Letter) *azservicebus.Message {
	m := &azservicebus.Message{
		Body: l.Body, ApplicationProperties: l.Properties, ContentType: azure.Optional(l.ContentType), Subject: azure.Optional(l.Subject),
		MessageID: new(azure.Token(l.ID, maxIDCharacters)), SessionID: azure.Optional(azure.Token(l.Key, maxIDCharacters)),
	}
	if l.Sent == nil {
		return m
	}
	sent := func(name string) *string { return azure.Optional(l.Sent.Properties.Get(name)) }
	m.Subject, m.CorrelationID, m.To = sent("subject"), sent("correlation_id"), sent("to")
	m.ReplyTo, m.ReplyToSessionID = sent("reply_to"), sent("reply_to_session_id")
	if m.SessionID == nil { // or else the two must be the same
		m.PartitionKey = sent("partition_key")
	}
	if id := sent("message_id"); id != nil && *id != *m.MessageID && l.Properties[originalID] == nil {
		l.Properties[originalID] = *id
	}
	return m
}
