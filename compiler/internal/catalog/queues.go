package catalog

import "github.com/hikyakuc/hikyakuc/runtime/settings"

const (
	amqpLibrary  = "github.com/rabbitmq/amqp091-go"
	redisLibrary = "github.com/redis/go-redis/v9"
)

// The drivers of MQTT, AMQP and Redis.
var (
	queueSources = Table{
		{Type: "mqtt", Mode: "subscribe", Settings: keys[settings.MQTTInput](), Constructor: "Source", Choose: mqttClient, Ordered: true, Acks: mqttAcks},
		{Type: "amqp", Mode: "subscribe", Settings: keys[settings.AMQPInput](), Package: "amqp", Constructor: "Source", Library: amqpLibrary, Ordered: true, Acks: always},
		{Type: "redis", Mode: "subscribe", Settings: keys[settings.RedisInput](), Package: "redis", Constructor: "Source", Library: redisLibrary, Ordered: true, Acks: redisAcks},
	}
	queueDestinations = Table{
		{Type: "mqtt", Settings: keys[settings.MQTTOutput](), Constructor: "Destination", Choose: mqttClient},
		{Type: "amqp", Settings: keys[settings.AMQPOutput](), Package: "amqp", Constructor: "Destination", Library: amqpLibrary},
		{Type: "redis", Settings: keys[settings.RedisOutput](), Package: "redis", Constructor: "Destination", Library: redisLibrary},
	}
)

func mqttClient(d settings.Driver) (pkg, library string) {
	var version string
	switch d := d.(type) {
	case *settings.MQTTInput:
		version = d.ProtocolVersion
	case *settings.MQTTOutput:
		version = d.ProtocolVersion
	}
	if version == "3.1.1" {
		return "mqtt3", "github.com/eclipse/paho.mqtt.golang"
	}
	return "mqtt5", "github.com/eclipse/paho.golang/paho"
}

func mqttAcks(d settings.Driver) bool {
	s := d.(*settings.MQTTInput)
	return !s.CleanSession && *s.WithDefaults().QoS > 0
}

func redisAcks(d settings.Driver) bool { return d.(*settings.RedisInput).Channel == "" }
