package catalog

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const kafkaLibrary = "github.com/twmb/franz-go"

var (
	kafkaSources = Table{
		{
			Type: "kafka", Mode: "subscribe", Settings: keys[settings.KafkaInput](),
			Package: "kafka", Constructor: "Subscribe", Library: kafkaLibrary,
			Check:   checks((*Checker).kafkaInput),
			Ordered: true, Acks: always, Keyed: always,
			Retention: "the topic's retention, 7 days by default",
		},
	}
	kafkaDestinations = Table{
		{
			Type: "kafka", Settings: keys[settings.KafkaOutput](),
			Package: "kafka", Constructor: "New", Library: kafkaLibrary,
			Check:       checks((*Checker).kafkaOutput),
			Unconfirmed: typedWithSpec(kafkaUnconfirmed),
		},
	}
)

func kafkaUnconfirmed(_ *spec.Spec, k *settings.KafkaOutput) string {
	switch k.Acks {
	case "none":
		return noAck
	case "leader":
		return "if the partition's leader fails"
	}
	return ""
}

func (c *Checker) kafkaInput(k *settings.KafkaInput) {
	c.kafka(&k.Kafka)
	c.ExactlyOne(k, &k.Topic, &k.Topics, "topic or topics")
	c.brokerName("topic", &k.Topic, brokername.Topic)
	for i := range k.Topics {
		c.brokerName("each of topics", &k.Topics[i], brokername.Topic)
	}
	if c.Known(&k.Topics) && len(k.Topics) == 0 {
		c.Errorf(&k.Topics, "topics is empty")
	}
}

func (c *Checker) kafkaOutput(k *settings.KafkaOutput) {
	c.kafka(&k.Kafka)
	c.brokerName("topic", &k.Topic, brokername.Topic)
	if text := k.Key.Text; text != "" && c.Known(&k.Key) && tmpl.Literal(text) && !BareField.MatchString(text) {
		c.Warnf(&k.Key, "key is the same for every message, so all go to one partition").
			Helpf(`it is a template; write a field as in "{{.json.id}}"`)
	}
}

func (c *Checker) kafka(k *settings.Kafka) {
	c.tlsClient(k.TLS)
	for i := range k.Brokers {
		c.brokerName("brokers", &k.Brokers[i], brokername.Broker)
	}
}
