package spec

import "slices"

// keyHabits maps the keys of Benthos, Vector and Compose to ours. The first that the mapping has is the one meant.
var keyHabits = map[string][]string{
	"input": {"sources", "from"}, "inputs": {"sources", "from"}, "output": {"destinations", "to"}, "outputs": {"destinations", "to"},
	"sinks": {"destinations"}, "processors": {"transforms"}, "label": {"name"}, "check": {"when"}, "condition": {"filter", "when"},
	"address": {"listen", "url", "addr"}, "port": {"listen"}, "ports": {"listen"}, "uri": {"url"}, "urls": {"url"}, "endpoint": {"url"},
	"bootstrap_servers": {"brokers"}, "addresses": {"brokers"}, "seed_brokers": {"brokers"}, "consumer_group": {"group"}, "group_id": {"group"},
	"include": {"path"}, "paths": {"path"}, "verb": {"method"}, "encoding": {"format"}, "codec": {"format"}, "key_field": {"key"},
	"retries": {"retry"}, "max_retries": {"attempts", "retry"}, "max_in_flight": {"concurrency"}, "batching": {"batch"},
	"count": {"max_messages"}, "max_events": {"max_messages"}, "period": {"max_wait"}, "timeout_secs": {"max_wait", "timeout"},
	"mapping": {"jq"}, "bloblang": {"jq"}, "remap": {"jq"}, "source": {"jq", "from"},
}

// keyAdvice is for the keys of those tools that have no counterpart where they stand.
var keyAdvice = map[string]string{
	"pipeline":    "steps are the transforms of a route",
	"transforms":  "steps are the transforms of a route or a destination",
	"inputs":      "a route joins sources to destinations, with from and to",
	"environment": "set variables where the relay runs, or with --env-file, and read them as {{env.NAME}}",
	"env_file":    "give the file to the relay with --env-file",
}

// typeHabits maps their types to ours.
var typeHabits = map[string]string{
	"http_server": "http", "http_client": "http", "webhook": "http", "console": "stdout", "websocket": "ws", "socket": "tcp",
	"kafka_franz": "kafka", "redpanda": "kafka", "nats_jetstream": "jetstream", "rabbitmq": "amqp", "amqp_0_9": "amqp",
	"redis_streams": "redis", "redis_pubsub": "redis", "aws_s3": "s3", "aws_sqs": "sqs", "aws_sns": "sns",
	"gcp_pubsub": "pubsub", "gcp_cloud_storage": "gcs", "generate": "schedule", "cron": "schedule", "email": "smtp",
}

// habitualKey returns the key among known that another tool calls name, or "".
func habitualKey(name string, known []string) string {
	for _, ours := range keyHabits[name] {
		if slices.Contains(known, ours) {
			return ours
		}
	}
	return ""
}
