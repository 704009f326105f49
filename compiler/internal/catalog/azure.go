package catalog

import (
	"reflect"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	serviceBusSDK = "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	eventHubsSDK  = "github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
)

var (
	azureSources = Table{
		{
			Type: "servicebus", Mode: "subscribe", Settings: keys[settings.ServiceBusInput](),
			Package: "servicebus", Constructor: "Source", Library: serviceBusSDK,
			Check: checks((*Checker).serviceBusInput), Arguments: azureArguments,
			Host: azureHost, Ordered: true, Acks: always, Keyed: always, Prefetches: true,
			Retention: "the entity's time to live or MaxDeliveryCount",
		},
		{
			Type: "eventhubs", Mode: "subscribe", Settings: keys[settings.EventHubsInput](),
			Package: "eventhubs", Constructor: "Source", Library: eventHubsSDK,
			Check: checks((*Checker).eventHubsInput), Arguments: eventHubsInputArguments,
			Host: azureHost, Ordered: true, Acks: always, Keyed: always,
			Retention: "the hub's retention, often one day",
		},
	}
	azureDestinations = Table{
		{
			Type: "servicebus", Settings: keys[settings.ServiceBusOutput](),
			Package: "servicebus", Constructor: "Destination", Library: serviceBusSDK,
			Check: checks((*Checker).serviceBusOutput), Arguments: azureArguments,
			Host: azureHost,
		},
		{
			Type: "eventhubs", Settings: keys[settings.EventHubsOutput](),
			Package: "eventhubs", Constructor: "Destination", Library: eventHubsSDK,
			Check: checks((*Checker).eventHubsOutput), Arguments: azureArguments,
			Host: azureHost,
		},
	}
)

// accountOf returns the block azure, which the keys of all these drivers have.
func accountOf(keys settings.Driver) *settings.Azure {
	return reflect.ValueOf(keys).Elem().FieldByName("Azure").Addr().Interface().(*settings.Azure)
}

// azureArguments returns a way to sign in, which is nil beside a connection string.
func azureArguments(keys settings.Driver) []Argument {
	if accountOf(keys).Namespace == "" {
		return []Argument{Nil{}}
	}
	return []Argument{Function{Package: "driver/entra", Name: "Credential", Cause: keys}}
}

func eventHubsInputArguments(keys settings.Driver) []Argument {
	return append(azureArguments(keys), UsesStore{keys})
}

// azureHost has * for the namespace in a connection string, which is a secret.
func azureHost(keys settings.Driver) string {
	if accountOf(keys).Namespace != "" {
		return ""
	}
	return "*.servicebus.windows.net"
}

func (c *Checker) serviceBusInput(k *settings.ServiceBusInput) {
	c.azureAccount(&k.Azure)
	c.oneOfTwo(k, &k.Queue, &k.Topic, "queue or topic")
	c.entityNames(&k.Queue, &k.Topic, &k.Subscription)
	if !c.Has(&k.Topic) {
		c.Refuse("needs topic", &k.Subscription)
	} else if !c.Has(&k.Queue) {
		c.Needs(k, &k.Subscription, "a topic", "subscription")
	}
}

func (c *Checker) serviceBusOutput(k *settings.ServiceBusOutput) {
	c.azureAccount(&k.Azure)
	c.nativeBatch(k)
	c.oneOfTwo(k, &k.Queue, &k.Topic, "queue or topic")
	c.entityNames(&k.Queue, &k.Topic)
}

func (c *Checker) eventHubsInput(k *settings.EventHubsInput) {
	c.azureAccount(&k.Azure)
	c.eventHub(k, &k.Azure, &k.Topic)
	c.entityNames(&k.Group)
	c.lastingState(&c.sourceOf(k).Type, &k.StateStore, "checkpoints", "a restart skips or repeats events, and replicas evict each other")
}

func (c *Checker) eventHubsOutput(k *settings.EventHubsOutput) {
	c.azureAccount(&k.Azure)
	c.nativeBatch(k)
	c.eventHub(k, &k.Azure, &k.Topic)
}

func (c *Checker) azureAccount(a *settings.Azure) {
	if !c.isValid(a) {
		return
	}
	c.oneOfTwo(a, &a.ConnectionString, &a.Namespace, "connection_string or namespace")
	if c.Known(&a.ConnectionString) && !hasPart(a.ConnectionString, "endpoint") {
		c.Errorf(&a.ConnectionString, "connection_string lacks Endpoint=sb://HOST")
	}
	if c.Known(&a.Namespace) && (strings.Contains(a.Namespace, "/") || !strings.Contains(a.Namespace, ".")) {
		c.Errorf(&a.Namespace, "namespace must be a host alone, as in NAME.servicebus.windows.net")
	}
	if c.Has(&a.ConnectionString) {
		c.Refuse("cannot be set beside connection_string", &a.TenantID, &a.ClientID, &a.ClientSecret)
	} else if (c.Has(&a.TenantID) != c.Has(&a.ClientID) || c.Has(&a.ClientID) != c.Has(&a.ClientSecret)) && !c.Of(a).Misspelt {
		c.Errorf(a, "azure needs tenant_id, client_id and client_secret together").
			Helpf("for a managed or workload identity, leave them out, and set AZURE_CLIENT_ID where the relay runs")
	}
}

func hasPart(connectionString, lowerName string) bool {
	return strings.Contains(strings.ToLower(connectionString), lowerName+"=")
}

func (c *Checker) entityNames(names ...*string) {
	for _, name := range names {
		if c.Known(name) && *name == "" {
			c.Errorf(name, "%s is empty", c.Of(name).Key.Name)
		}
	}
}

// eventHub wants a topic, unless the connection string may name the hub.
func (c *Checker) eventHub(keys settings.Driver, a *settings.Azure, topic *string) {
	c.entityNames(topic)
	if c.Has(&a.Namespace) || c.Known(&a.ConnectionString) && !hasPart(a.ConnectionString, "entitypath") {
		c.Needs(keys, topic, "eventhubs without an EntityPath", "topic")
	}
}
