package check

import (
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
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
		if d, ok := o.Field.(*settings.Destination); ok {
			c.collapsingCopies(d, keys)
		}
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

// collapsingCopies warns if a stream would be sent an id that it has had, and so would drop the message.
func (c *checker) collapsingCopies(d *settings.Destination, out *settings.JetStreamOutput) {
	warn := func(format, name string) {
		c.Of(&d.Name).Report(c.diags, diag.Warning, c.Of(&d.Name).At, format, name).
			Helpf(`give this one ids of its own, as in headers: {Nats-Msg-Id: "{{.id}}-%s"}`, d.Name)
	}
	if !c.Has(&d.Name) || !c.entered[d.Name] || setsMessageID(out) {
		return
	}
	for i := range c.Sources {
		if in, ok := c.Sources[i].Driver.(*settings.JetStreamInput); ok && c.sameText(&in.URL, &out.URL) && c.sameText(&in.Stream, &out.Stream) {
			warn("this publishes to the stream that source %q reads, which drops a message whose id it has had", c.Sources[i].Name)
			return
		}
	}
	for i := 0; i < len(c.Destinations) && &c.Destinations[i] != d; i++ {
		earlier := &c.Destinations[i]
		if other, ok := earlier.Driver.(*settings.JetStreamOutput); ok && c.entered[earlier.Name] && !setsMessageID(other) &&
			c.sameText(&other.URL, &out.URL) && (c.sameText(&other.Stream, &out.Stream) || c.sameText(&other.Subject, &out.Subject)) {
			warn("this shares a stream with %q, which keeps one copy of a message that is sent to both", earlier.Name)
			return
		}
	}
}

func setsMessageID(out *settings.JetStreamOutput) bool {
	return slices.ContainsFunc(out.Headers, func(h settings.Entry[settings.Template]) bool { return strings.EqualFold(h.Name, "Nats-Msg-Id") })
}

// sameText reports whether the spec sets both fields, and in the same words.
func (c *checker) sameText(a, b any) bool {
	return c.Has(a) && c.Has(b) && c.Of(a).Text == c.Of(b).Text
}
