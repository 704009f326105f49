package settings

import "strings"

// A Receiver is whatever may drop a message because it has seen its idempotency key.
type Receiver struct {
	// System names the protocol and the server.
	System string
	// Address is the place within it. It is unset if the whole system shares its keys.
	Address Template
}

// An Addressed type of destination can say who receives its messages.
type Addressed interface{ Receiver() Receiver }

func system(parts ...string) string { return strings.Join(parts, " ") }

// Receiver is the URL.
func (k *HTTP) Receiver() Receiver { return Receiver{"http", k.URL} }

// Receiver is the method of a server.
func (k *GRPC) Receiver() Receiver { return Receiver{System: system("grpc", k.URL, k.Method)} }

// Receiver is the server, since a mailbox may get mail for several addresses.
func (k *SMTP) Receiver() Receiver { return Receiver{System: k.URL} }

// Receiver is the topic.
func (k *KafkaOutput) Receiver() Receiver { return Receiver{"kafka", k.Topic} }

// Receiver is the server, since one stream may take several subjects.
func (k *NATSOutput) Receiver() Receiver { return Receiver{System: system("nats", k.URL)} }

// Receiver is the exchange, since one queue may take several routing keys.
func (k *AMQPOutput) Receiver() Receiver {
	if k.Exchange == "" { // the routing key then names the queue
		return Receiver{k.URL, k.RoutingKey}
	}
	return Receiver{System: system(k.URL, k.Exchange)}
}

// Receiver is the topic.
func (k *MQTTOutput) Receiver() Receiver { return Receiver{system("mqtt", k.URL), k.Topic} }

// Receiver is the stream or the channel.
func (k *RedisOutput) Receiver() Receiver { return Receiver{system(k.URL, k.Stream), k.Channel} }

// Receiver is the queue.
func (k *SQSOutput) Receiver() Receiver { return Receiver{System: system("sqs", k.QueueURL)} }

// Receiver is the topic.
func (k *SNSOutput) Receiver() Receiver { return Receiver{"sns", k.Topic} }

// Receiver is the bus.
func (k *EventBridgeOutput) Receiver() Receiver {
	return Receiver{System: system("eventbridge", k.EventBus)}
}

// Receiver is the object.
func (k *BucketOutput) Receiver() Receiver { return Receiver{system("bucket", k.Bucket), k.Key} }

// Receiver is the topic.
func (k *PubSubOutput) Receiver() Receiver { return Receiver{"pubsub", k.Topic} }

// Receiver is the queue or the topic.
func (k *ServiceBusOutput) Receiver() Receiver {
	return Receiver{System: system("servicebus", k.Queue, k.Topic)}
}

// Receiver is the hub.
func (k *EventHubsOutput) Receiver() Receiver { return Receiver{System: system("eventhubs", k.Topic)} }

// Receiver is the peer.
func (k *TCP) Receiver() Receiver { return Receiver{System: k.URL} }

// Receiver is the peer.
func (k *WS) Receiver() Receiver { return Receiver{System: k.URL} }
