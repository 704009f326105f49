package check

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// azure applies the rules of the drivers of Azure to a value.
func (c *checker) azure(o *spec.Origin) {
	keys := endpointOf(o).Driver
	switch v := o.Field.(type) {
	case *settings.Azure:
		c.azureAccount(v)
	case *settings.Source:
		keys = v.Driver
	}
	switch keys := keys.(type) {
	case *settings.ServiceBusInput:
		c.oneOfTwo(o.Field, &keys.Queue, &keys.Topic, "queue or topic")
		c.entityNames(&keys.Queue, &keys.Topic, &keys.Subscription)
		if !c.Has(&keys.Topic) {
			c.refuse("needs topic", &keys.Subscription)
		} else if !c.Has(&keys.Queue) {
			c.needs(o.Field, &keys.Subscription, "a topic", "subscription")
		}
	case *settings.ServiceBusOutput:
		c.nativeBatch(o)
		c.oneOfTwo(o.Field, &keys.Queue, &keys.Topic, "queue or topic")
		c.entityNames(&keys.Queue, &keys.Topic)
	case *settings.EventHubsInput:
		c.eventHub(o, &keys.Azure, &keys.Topic)
		c.entityNames(&keys.Group)
		c.lastingState(&o.Field.(*settings.Source).Type, &keys.StateStore, "checkpoints", "a restart skips or repeats events, and replicas evict each other")
	case *settings.EventHubsOutput:
		c.nativeBatch(o)
		c.eventHub(o, &keys.Azure, &keys.Topic)
	}
}

func (c *checker) azureAccount(a *settings.Azure) {
	c.oneOfTwo(a, &a.ConnectionString, &a.Namespace, "connection_string or namespace")
	if c.known(&a.ConnectionString) && !hasPart(a.ConnectionString, "endpoint") {
		c.errorf(&a.ConnectionString, "connection_string lacks Endpoint=sb://HOST")
	}
	if c.known(&a.Namespace) && (strings.Contains(a.Namespace, "/") || !strings.Contains(a.Namespace, ".")) {
		c.errorf(&a.Namespace, "namespace must be a host alone, as in NAME.servicebus.windows.net")
	}
	if c.Has(&a.ConnectionString) {
		c.refuse("cannot be set beside connection_string", &a.TenantID, &a.ClientID, &a.ClientSecret)
	} else if (c.Has(&a.TenantID) != c.Has(&a.ClientID) || c.Has(&a.ClientID) != c.Has(&a.ClientSecret)) && !c.Of(a).Misspelt {
		c.errorf(a, "azure needs tenant_id, client_id and client_secret together").
			Helpf("for a managed or workload identity, leave them out, and set AZURE_CLIENT_ID where the relay runs")
	}
}

func hasPart(connectionString, lowerName string) bool {
	return strings.Contains(strings.ToLower(connectionString), lowerName+"=")
}

func (c *checker) entityNames(names ...*string) {
	for _, name := range names {
		if c.known(name) && *name == "" {
			c.errorf(name, "%s is empty", c.Of(name).Key.Name)
		}
	}
}

// eventHub wants a topic, unless the connection string may name the hub.
func (c *checker) eventHub(o *spec.Origin, a *settings.Azure, topic *string) {
	c.entityNames(topic)
	if c.Has(&a.Namespace) || c.known(&a.ConnectionString) && !hasPart(a.ConnectionString, "entitypath") {
		c.needs(o.Field, topic, "eventhubs without an EntityPath", "topic")
	}
}
