package spec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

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
	"allowed_verbs": {"methods"}, "method": {"methods"}, "auto_offset_reset": {"start"}, "start_from_oldest": {"start"}, "start_offset": {"start"},
	"byte_size": {"max_bytes"}, "max_size": {"max_bytes"}, "skip_cert_verify": {"insecure_skip_verify"}, "root_cas_file": {"ca_file"},
	"cases": {"rules"}, "key_prefix": {"key"}, "prefix": {"key"},
}

// keyAdvice is for the keys of those tools that have no counterpart where they stand. A name
// after a slash holds only there: in a source, in a destination, or at the top of the spec.
var keyAdvice = map[string]string{
	"pipeline":    stepsAdvice,
	"transforms":  stepsAdvice,
	"processors":  stepsAdvice,
	"inputs":      routesAdvice,
	"depends_on":  routesAdvice,
	"environment": "set variables where the relay runs, or with --env-file, and read them as {{env.NAME}}",
	"env_file":    "give the file to the relay with --env-file",

	"filter/source":    "a filter belongs to a route",
	"read_from/source": "a file is read from its top",

	"filter/destination":       "write transforms: [{filter: ...}]",
	"auth/destination":         credentialsAdvice,
	"basic_auth/destination":   credentialsAdvice,
	"content_type/destination": "set the header Content-Type, or add the step content_type to transforms",
	"egress/destination":       "egress belongs at the top of the spec, and holds for all destinations",
	"dead_letter/destination":  "the relay has one dead_letter, at the top of the spec",
	"buffer/destination":       "the relay has one buffer, at the top of the spec",
	"enabled/destination":      "to switch a destination off, take it out of its routes",

	"logger/top":          "it is observability.logs",
	"metrics/top":         "it is observability.metrics",
	"tracer/top":          "it is observability.otel",
	"http/top":            adminAdvice,
	"api/top":             adminAdvice,
	"data_dir/top":        "write buffer: {type: disk, path: FILE}",
	"cache_resources/top": "dedupe keys and caches are kept in stores",
}

const (
	stepsAdvice       = "steps are the transforms of a route or a destination"
	routesAdvice      = "a route joins sources to destinations, with from and to"
	credentialsAdvice = `over HTTP, write headers: {Authorization: "Bearer {{secrets.NAME}}"} or use oauth2; a broker has keys such as username and sasl`
	adminAdvice       = "the admin API is server.admin; to take messages, add a source of type http"
)

// adviceFor returns the way forward from a key that the mapping o does not have, or "".
func adviceFor(o *Origin, key string) string {
	place := "top"
	if o.Parent != nil {
		place = o.Kind
	}
	if o.within() != "" {
		place = ""
	}
	if strings.HasPrefix(key, "x-") && place == "top" {
		return "there are no extension keys; name the shared keys under presets, or use defaults"
	}
	return cmp.Or(keyAdvice[key+"/"+place], keyAdvice[key])
}

// shapeAdvice returns the way forward from a mapping that stands where o takes a single value, or "".
func shapeAdvice(o *Origin) string {
	switch {
	case strings.HasPrefix(o.Path, "secrets"):
		return "write a reference, such as env:NAME or file:///run/secrets/name"
	case o.Key.Field.Type == reflect.TypeFor[time.Duration]():
		return "write a duration, such as 1s"
	case o.Key.Name == "jq":
		return `write the program itself, as in jq: ".id", or name its file, as in jq: {file: order.jq}`
	}
	return ""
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
