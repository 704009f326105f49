// Package eventhubs connects a relay to Azure Event Hubs.
//
// A source moves a partition's checkpoint past an event only once that and every
// earlier one are final, so a crash may repeat events but does not lose them.
// Checkpoints, and the leases by which replicas divide partitions, are in a store.
package eventhubs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	service azure.Service = "eventhubs"
	// prefetch is how many events of a partition the client reads ahead.
	prefetch = 128
)

var noRetries = azeventhubs.RetryOptions{MaxRetries: azure.NoRetries}

// A hub makes clients, and contacts nothing to do so.
type hub struct {
	azure.Account
	name string
	// argument is empty if the connection string has the name, as the SDK refuses to be told twice.
	argument string
}

func openHub(keys settings.Azure, topic string, login azure.Login) (*hub, error) {
	account, err := azure.NewAccount(keys, login)
	if err != nil {
		return nil, err
	}
	h := &hub{account, topic, topic}
	if account.Credential == nil {
		parts, err := azeventhubs.ParseConnectionString(account.ConnectionString)
		if err != nil {
			return nil, azure.BadConnectionString(err)
		}
		if parts.EntityPath != nil {
			h.name, h.argument = *parts.EntityPath, ""
		}
	}
	if h.name == "" {
		return nil, errors.New("no event hub is named; set topic, or EntityPath in the connection string")
	}
	if topic != "" && !strings.EqualFold(topic, h.name) {
		return nil, fmt.Errorf("topic is %q, but the connection string is for %q", topic, h.name)
	}
	return h, nil
}

func (h *hub) producer() (*azeventhubs.ProducerClient, error) {
	options := &azeventhubs.ProducerClientOptions{RetryOptions: noRetries}
	if h.Credential != nil {
		return azeventhubs.NewProducerClient(h.Host, h.name, h.Credential, options)
	}
	return azeventhubs.NewProducerClientFromConnectionString(h.ConnectionString, h.argument, options)
}

func (h *hub) consumer(group string) (c client, err error) {
	if c.inspector, err = h.producer(); err != nil {
		return c, err
	}
	options := &azeventhubs.ConsumerClientOptions{RetryOptions: noRetries}
	if h.Credential != nil {
		c.reader, err = azeventhubs.NewConsumerClient(h.Host, h.name, group, h.Credential, options)
	} else {
		c.reader, err = azeventhubs.NewConsumerClientFromConnectionString(h.ConnectionString, h.argument, group, options)
	}
	return c, err
}

// A client is the connections of a source.
type client struct {
	reader *azeventhubs.ConsumerClient
	// inspector sends nothing. It gets the hub's properties, for which a ConsumerClient starts a goroutine that its Close leaves.
	inspector *azeventhubs.ProducerClient
}

func (c client) close() {
	azure.Disconnect(c.reader)
	azure.Disconnect(c.inspector)
}

func (c client) partitions(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, azure.CallLimit)
	defer cancel()
	properties, err := c.inspector.GetEventHubProperties(ctx, nil)
	return properties.PartitionIDs, service.Error(err)
}

// An extent is the sequence numbers of the first and last events that a partition has. Before any, last is -1.
type extent struct{ first, last int64 }

func (c client) extent(ctx context.Context, partition string) (extent, error) {
	ctx, cancel := context.WithTimeout(ctx, azure.CallLimit)
	defer cancel()
	p, err := connection.Detach(ctx, func() (azeventhubs.PartitionProperties, error) { // the SDK's request ignores ctx
		return c.inspector.GetPartitionProperties(ctx, partition, nil)
	})
	return extent{p.BeginningSequenceNumber, p.LastEnqueuedSequenceNumber}, service.Error(err)
}

// open returns a reader from the checkpoint on, which evicts those of a lower epoch.
func (c client) open(partition string, from record, e extent) (*azeventhubs.PartitionClient, error) {
	start := azeventhubs.StartPosition{SequenceNumber: &from.Sequence}
	if from.Sequence < max(e.first, 0) { // the service may refuse a number that it has no event for
		start = azeventhubs.StartPosition{Earliest: new(true)}
	}
	return c.reader.NewPartitionClient(partition, &azeventhubs.PartitionClientOptions{StartPosition: start, OwnerLevel: &from.Epoch, Prefetch: prefetch})
}
