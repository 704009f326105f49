package translate

import (
	"slices"
	"strings"
)

// attributeGroups are the words before the dot in the names of the relay's own attributes.
var attributeGroups = strings.Fields(`ai amqp auth batch delivery eventbridge eventhubs file gcs grpc http jetstream jwt kafka mqtt nats notify
	openai postgres pubsub redis s3 schedule schema servicebus sns sqs sse tcp transform udp ws`)

// brokerGroups are those whose attributes Benthos spells with an underscore, as in kafka_key.
var brokerGroups = []string{"amqp", "kafka", "mqtt", "nats"}

// DottedAttribute takes keys that are selected from the attributes. If they go
// through a group as if it were an object, or join it with an underscore, it returns the name that was meant.
func DottedAttribute(keys []string) (name string, ok bool) {
	if len(keys) == 1 {
		if group, rest, cut := strings.Cut(keys[0], "_"); cut && slices.Contains(brokerGroups, group) {
			return group + "." + rest, true
		}
	}
	if len(keys) == 0 || !slices.Contains(attributeGroups, keys[0]) {
		return "", false
	}
	if len(keys) == 1 {
		return keys[0] + ".NAME", true
	}
	return keys[0] + "." + keys[1], true
}
