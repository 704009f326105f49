// Package servicebus connects a relay to the queues and topics of Azure Service Bus.
//
// A source keeps a message locked for as long as the relay has it, and completes
// it once it is final. A crash may repeat messages but does not lose them.
package servicebus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	service azure.Service = "servicebus"
	// gather is how long a receive waits for more once it has a message.
	gather = 5 * time.Millisecond
)

var (
	errDetached   = service.Fail("connlost", errors.New("the link was closed"))
	errUnreadable = errors.New("the SDK cannot read a message")
)

// openAccount also has the SDK parse the connection string.
func openAccount(keys settings.Azure, login azure.Login) (azure.Account, error) {
	account, err := azure.NewAccount(keys, login)
	if err == nil {
		_, err = newClient(account)
	}
	return account, err
}

// newClient contacts nothing.
func newClient(a azure.Account) (*azservicebus.Client, error) {
	options := &azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: azure.NoRetries}}
	if a.Credential != nil {
		return azservicebus.NewClient(a.Host, a.Credential, options)
	}
	client, err := azservicebus.NewClientFromConnectionString(a.ConnectionString, options)
	if err != nil {
		return nil, azure.BadConnectionString(err)
	}
	return client, nil
}

// A receiver is a link to a queue or a subscription, or to one session of those.
type receiver interface {
	ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
	AbandonMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.AbandonMessageOptions) error
}

// attach returns an open receiver, or nil if the entity can be read only by session.
func attach(ctx context.Context, client *azservicebus.Client, keys *settings.ServiceBusInput) (r *azservicebus.Receiver, err error) {
	if keys.Queue != "" {
		r, err = client.NewReceiverForQueue(keys.Queue, nil)
	} else {
		r, err = client.NewReceiverForSubscription(keys.Topic, keys.Subscription, nil)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, azure.CallLimit)
	defer cancel()
	switch err := peek(ctx, r); {
	case err == nil || errors.Is(err, errUnreadable):
		return r, nil
	case strings.Contains(err.Error(), "requires sessions"):
		return nil, nil
	default:
		return nil, service.Error(err)
	}
}

// acceptSession waits for a session that has messages, until the service says timeout.
func acceptSession(ctx context.Context, client *azservicebus.Client, keys *settings.ServiceBusInput) (r *azservicebus.SessionReceiver, err error) {
	if keys.Queue != "" {
		r, err = client.AcceptNextSessionForQueue(ctx, keys.Queue, nil)
	} else {
		r, err = client.AcceptNextSessionForSubscription(ctx, keys.Topic, keys.Subscription, nil)
	}
	return r, service.Error(err)
}

func peek(ctx context.Context, r *azservicebus.Receiver) (err error) {
	defer survive(&err)
	_, err = r.PeekMessages(ctx, 1, nil)
	return err
}

// receive returns from one to n messages, or an error.
func receive(ctx context.Context, r receiver, n int) (messages []*azservicebus.ReceivedMessage, err error) {
	defer survive(&err)
	if messages, err = r.ReceiveMessages(ctx, n, &azservicebus.ReceiveMessagesOptions{TimeAfterFirstMessage: gather}); err == nil && len(messages) == 0 {
		return nil, errDetached
	}
	return messages, service.Error(err)
}

// survive turns a panic into an error. The SDK panics on a property DeadLetterReason that is no string, which any sender can set.
func survive(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%w: %v", errUnreadable, p)
	}
}
