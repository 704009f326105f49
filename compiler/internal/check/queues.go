package check

import (
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// queues applies the rules of the drivers of MQTT, AMQP and Redis to a value.
func (c *checker) queues(o *spec.Origin) {
	if s, ok := o.Field.(*settings.Source); ok {
		c.queueSource(s)
	}
	switch keys := endpointOf(o).Driver.(type) {
	case *settings.MQTTOutput:
		c.mqttOutput(keys)
	case *settings.AMQPOutput:
		c.amqpOutput(keys)
	case *settings.RedisOutput:
		c.redisOutput(keys)
	}
	c.mqttIdentity(o)
}

func (c *checker) queueSource(s *settings.Source) {
	switch keys := s.Driver.(type) {
	case *settings.MQTTInput:
		c.mqttInput(keys)
	case *settings.AMQPInput:
		c.amqpInput(keys)
	case *settings.RedisInput:
		if c.redisInput(keys); s.Ack == "accepted" && c.Has(&keys.Channel) {
			c.refuse("cannot be accepted on a channel, which acks nothing", &s.Ack)
			return
		}
	}
	if c.acceptsIntoMemory(s) && subscribes(s) {
		c.warnAt(&s.Ack, "ack: accepted with a memory buffer loses acknowledged messages in a crash").
			Helpf("set buffer.type: disk, or leave ack out")
	}
}

func (c *checker) acceptsIntoMemory(s *settings.Source) bool {
	return s.Ack == "accepted" && c.Buffer.Type != "disk"
}

func subscribes(s *settings.Source) bool {
	row, _ := catalog.Sources.Of(s.Type, s.Driver)
	return row.Mode == "subscribe"
}

func (c *checker) warnAt(field any, format string, args ...any) *diag.Diagnostic {
	o := c.Of(field)
	return o.Report(c.diags, diag.Warning, o.At, format, args...)
}

// oneOfTwo is exactlyOne, unless a misspelling may be why both are missing.
func (c *checker) oneOfTwo(holder, a, b any, both string) {
	if !c.Of(holder).Misspelt {
		c.exactlyOne(holder, a, b, both)
	}
}

// isOff reports whether a switch is certainly false.
func (c *checker) isOff(field *bool) bool { return !*field && (!c.Has(field) || c.known(field)) }

func (c *checker) amqpClient(s *settings.AMQPClient, failover []string) {
	c.tlsClient(s.TLS)
	plain := func(url string) bool { return strings.HasPrefix(strings.ToLower(url), "amqp://") }
	if s.TLS.On() && (plain(s.URL) || slices.ContainsFunc(failover, plain)) {
		c.refuse("needs every url to start with amqps://", &s.TLS)
	}
}

func (c *checker) amqpNames(fields ...*string) {
	for _, field := range fields {
		if c.known(field) && len(*field) > 255 {
			c.errorf(field, "%s can have at most 255 bytes", c.Of(field).Key.Name)
		}
	}
}

func (c *checker) amqpInput(s *settings.AMQPInput) {
	c.amqpClient(&s.AMQPClient, s.FailoverURLs)
	c.amqpNames(&s.Queue, &s.Exchange, &s.RoutingKey)
	if c.Of(s).Misspelt {
		return
	}
	if !c.Has(&s.Exchange) {
		c.refuse("needs exchange", &s.RoutingKey)
	} else if c.isOff(&s.Declare) {
		c.refuse("needs declare: true, which binds the queue to it", &s.Exchange)
	}
}

func (c *checker) amqpOutput(s *settings.AMQPOutput) {
	c.amqpClient(&s.AMQPClient, nil)
	c.amqpNames(&s.Exchange)
	if key := s.RoutingKey.Text; c.known(&s.RoutingKey) && tmpl.Literal(key) && len(key) > 255 {
		c.errorf(&s.RoutingKey, "routing_key can have at most 255 bytes")
	}
	if c.Of(s).Misspelt || c.Has(&s.Exchange) && (s.Exchange != "" || !c.known(&s.Exchange)) {
		return
	}
	if !c.Has(&s.RoutingKey) {
		c.errorf(s, `needs "exchange" or "routing_key"`).Helpf("a routing_key alone names a queue")
	} else if s.Declare {
		c.refuse("needs exchange, which is what it creates", &s.Declare)
	}
}

func (c *checker) redisInput(s *settings.RedisInput) {
	c.tlsClient(s.TLS)
	c.oneOfTwo(s, &s.Stream, &s.Channel, `"stream" or "channel"`)
	switch stream := c.Has(&s.Stream); {
	case !stream && c.Has(&s.Channel):
		c.refuse("is for a stream, not a channel", &s.Group, &s.Consumer, &s.Start, &s.Prefetch, &s.AckWait)
	case stream && !c.Has(&s.Channel) && !c.Has(&s.Group) && !c.Of(s).Misspelt:
		c.refuse("needs group", &s.Stream)
	case c.known(&s.AckWait) && s.AckWait < 100*time.Millisecond:
		c.errorf(&s.AckWait, "ack_wait must be at least 100ms")
	}
}

func (c *checker) redisOutput(s *settings.RedisOutput) {
	c.tlsClient(s.TLS)
	c.oneOfTwo(s, &s.Stream, &s.Channel, `"stream" or "channel"`)
	if c.Has(&s.Channel) && !c.Has(&s.Stream) {
		c.refuse("is for a stream, not a channel", &s.MaxLen, &s.Headers)
	}
}
