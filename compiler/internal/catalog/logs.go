package catalog

import "github.com/hikyakuc/hikyakuc/runtime/settings"

const (
	kafkaClient = "github.com/twmb/franz-go"
	natsClient  = "github.com/nats-io/nats.go"
)

// The drivers of Kafka and NATS.
var (
	logSources = Table{
		{Type: "kafka", Mode: "subscribe", Settings: keys[settings.KafkaInput](), Package: "kafka", Constructor: "Subscribe", Library: kafkaClient, Ordered: true, Acks: always, Keyed: always},
		{Type: "nats", Mode: "subscribe", Settings: keys[settings.NATSInput](), Package: "nats", Constructor: "Subscribe", Library: natsClient, Ordered: true},
		{Type: "jetstream", Mode: "subscribe", Settings: keys[settings.JetStreamInput](), Package: "jetstream", Constructor: "Subscribe", Library: natsClient, Ordered: true, Acks: always},
	}
	logDestinations = Table{
		{Type: "kafka", Settings: keys[settings.KafkaOutput](), Package: "kafka", Constructor: "New", Library: kafkaClient},
		{Type: "nats", Settings: keys[settings.NATSOutput](), Package: "nats", Constructor: "New", Library: natsClient},
		{Type: "jetstream", Settings: keys[settings.JetStreamOutput](), Package: "jetstream", Constructor: "New", Library: natsClient},
	}
)
