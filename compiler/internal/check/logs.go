package check

import (
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// logs applies the rules of the drivers of Kafka and NATS to a value.
func (c *checker) logs(o *spec.Origin) {
	keys := endpointOf(o).Driver
	if s, ok := o.Field.(*settings.Source); ok {
		keys = s.Driver
	}
	switch keys := keys.(type) {
	case *settings.KafkaInput:
		c.kafka(&keys.Kafka)
		c.exactlyOne(o.Field, &keys.Topic, &keys.Topics, "topic or topics")
		c.brokerName("topic", &keys.Topic, brokername.Topic)
		for i := range keys.Topics {
			c.brokerName("each of topics", &keys.Topics[i], brokername.Topic)
		}
		if c.known(&keys.Topics) && len(keys.Topics) == 0 {
			c.errorf(&keys.Topics, "topics is empty")
		}
	case *settings.KafkaOutput:
		c.kafka(&keys.Kafka)
		c.brokerName("topic", &keys.Topic, brokername.Topic)
	case *settings.NATSInput:
		c.nats(&keys.NATS)
		c.brokerName("subject", &keys.Subject, brokername.Filter)
		c.brokerName("queue", &keys.Queue, brokername.Queue)
	case *settings.NATSOutput:
		c.natsOutput(keys)
	case *settings.JetStreamInput:
		c.nats(&keys.NATS)
		c.brokerName("subject", &keys.Subject, brokername.Filter)
		c.brokerName("stream", &keys.Stream, brokername.Stream)
		if c.known(&keys.AckWait) && keys.AckWait < 100*time.Millisecond {
			c.errorf(&keys.AckWait, "ack_wait must be at least 100ms")
		}
	case *settings.JetStreamOutput:
		c.natsOutput(&keys.NATSOutput)
		c.brokerName("stream", &keys.Stream, brokername.Stream)
	}
}

// brokerName checks a string or template, if the spec spells it out.
func (c *checker) brokerName(label string, field any, check func(string) error) {
	if !c.known(field) {
		return
	}
	text := c.Of(field).Text
	if _, isTemplate := field.(*settings.Template); isTemplate && !tmpl.Literal(text) {
		return
	}
	if err := check(text); err != nil {
		c.errorf(field, "%s %v", label, err)
	}
}

func (c *checker) kafka(k *settings.Kafka) {
	c.tlsClient(k.TLS)
	for i := range k.Brokers {
		c.brokerName("brokers", &k.Brokers[i], brokername.Broker)
	}
}

func (c *checker) nats(n *settings.NATS) {
	c.tlsClient(n.TLS)
	switch {
	case c.Has(&n.Username):
		c.refuse("cannot be set beside username", &n.Token, &n.CredsFile)
	case c.Has(&n.Password):
		c.refuse("needs username", &n.Password)
	case c.Has(&n.Token):
		c.refuse("cannot be set beside token", &n.CredsFile)
	}
}

func (c *checker) natsOutput(n *settings.NATSOutput) {
	c.nats(&n.NATS)
	c.brokerName("subject", &n.Subject, brokername.Subject)
}
