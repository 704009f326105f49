package catalog

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const amqpLibrary = "github.com/rabbitmq/amqp091-go"

var (
	amqpSources = Table{
		{
			Type: "amqp", Mode: "subscribe", Settings: keys[settings.AMQPInput](),
			Package: "amqp", Constructor: "Source", Library: amqpLibrary,
			Check:   checks((*Checker).amqpInput),
			Ordered: true, Acks: always, Prefetches: true, Retention: "the queue's TTL, length or delivery limit",
		},
	}
	amqpDestinations = Table{
		{
			Type: "amqp", Settings: keys[settings.AMQPOutput](),
			Package: "amqp", Constructor: "Destination", Library: amqpLibrary,
			Check:       checks((*Checker).amqpOutput),
			Unconfirmed: typedWithSpec(amqpUnconfirmed),
		},
	}
)

func amqpUnconfirmed(s *spec.Spec, k *settings.AMQPOutput) string {
	switch {
	case s.Known(&k.Mandatory) && !*k.Mandatory:
		return "if no queue takes it"
	case s.Known(&k.Persistent) && !*k.Persistent:
		return "if the broker restarts"
	}
	return ""
}

func (c *Checker) amqpClient(s *settings.AMQPClient, failover []string) {
	c.tlsClient(s.TLS)
	plain := func(url string) bool { return strings.HasPrefix(strings.ToLower(url), "amqp://") }
	if s.TLS.On() && (plain(s.URL) || slices.ContainsFunc(failover, plain)) {
		c.Refuse("needs every url to start with amqps://", &s.TLS)
	}
}

func (c *Checker) amqpNames(fields ...*string) {
	for _, field := range fields {
		if c.Known(field) && len(*field) > 255 {
			c.Errorf(field, "%s can have at most 255 bytes", c.Of(field).Key.Name)
		}
	}
}

func (c *Checker) amqpInput(s *settings.AMQPInput) {
	c.amqpClient(&s.AMQPClient, s.FailoverURLs)
	c.amqpNames(&s.Queue, &s.Exchange, &s.RoutingKey)
	if c.Of(s).Misspelt {
		return
	}
	if !c.Has(&s.Exchange) {
		c.Refuse("needs exchange", &s.RoutingKey)
	} else if c.isOff(&s.Declare) {
		c.Refuse("needs declare: true, which binds the queue to it", &s.Exchange)
	}
}

func (c *Checker) amqpOutput(s *settings.AMQPOutput) {
	c.amqpClient(&s.AMQPClient, nil)
	c.amqpNames(&s.Exchange)
	if key := s.RoutingKey.Text; c.Known(&s.RoutingKey) && tmpl.Literal(key) && len(key) > 255 {
		c.Errorf(&s.RoutingKey, "routing_key can have at most 255 bytes")
	}
	if c.Of(s).Misspelt || c.Has(&s.Exchange) && (s.Exchange != "" || !c.Known(&s.Exchange)) {
		return
	}
	if !c.Has(&s.RoutingKey) {
		c.Errorf(s, `needs "exchange" or "routing_key"`).Helpf("a routing_key alone names a queue")
	} else if s.Declare {
		c.Refuse("needs exchange, which is what it creates", &s.Declare)
	}
}
