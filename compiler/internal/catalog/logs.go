package catalog

// The drivers of Kafka and NATS.
var (
	logSources      = Table{}
	logDestinations = Table{}
)
