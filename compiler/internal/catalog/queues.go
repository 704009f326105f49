package catalog

// The drivers of MQTT, AMQP and Redis.
var (
	queueSources      = Table{}
	queueDestinations = Table{}
)
