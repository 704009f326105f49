package translate

import (
	"slices"
	"strings"
)

// attributeGroups are the words before the dot in the names of the relay's own attributes.
var attributeGroups = strings.Fields(`ai amqp auth batch delivery eventbridge eventhubs file gcs grpc http jetstream kafka mqtt nats notify
	openai pubsub redis s3 schedule schema servicebus sns sqs sse tcp transform udp ws`)

// DottedAttribute takes keys that are selected from the attributes. If they go
// through a group as if it were an object, it returns the name that was meant.
func DottedAttribute(keys []string) (name string, ok bool) {
	if len(keys) == 0 || !slices.Contains(attributeGroups, keys[0]) {
		return "", false
	}
	if len(keys) == 1 {
		return keys[0] + ".NAME", true
	}
	return keys[0] + "." + keys[1], true
}
