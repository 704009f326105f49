package settings

// AMQPClient holds the keys that AMQP sources and destinations share.
type AMQPClient struct {
	// The broker. The path is the virtual host.
	URL string `key:"url,required" is:"url amqp amqps"`
	// The user name, in place of the URL's.
	Username string `key:"username"`
	// The password, in place of the URL's.
	Password string `key:"password"`
	// The authorities to trust, and a certificate to present. Needs amqps.
	TLS *TLS `key:"tls"`
}

// AMQPInput is a source that consumes an AMQP 0-9-1 queue.
type AMQPInput struct {
	AMQPClient
	// Other brokers, tried in turn when a connection fails.
	FailoverURLs []string `key:"failover_urls" is:"url amqp amqps"`
	// The queue.
	Queue string `key:"queue,required"`
	// Create the queue and the exchange, both durable, if they are missing.
	Declare bool `key:"declare"`
	// An exchange to bind the queue to. Needs declare.
	Exchange string `key:"exchange"`
	// The routing key with which the queue is bound to exchange.
	RoutingKey string `key:"routing_key" default:"#"`
	// How many messages may be unacknowledged.
	Prefetch int `key:"prefetch" max:"65535" default:"64"`
	// How a lost connection is made again.
	Reconnect Reconnect `key:"reconnect"`
}

// AMQPOutput is a destination that publishes to an AMQP 0-9-1 exchange.
type AMQPOutput struct {
	AMQPClient
	// The exchange to publish to. Without it, the broker's default exchange is used, and routing_key names the
	// queue.
	Exchange string `key:"exchange"`
	// The routing key, of at most 255 bytes. Default: the one that the message came with from an amqp source.
	RoutingKey Template `key:"routing_key"`
	// Create the exchange, as a durable topic exchange, if it is missing.
	Declare bool `key:"declare"`
	// Have the broker write messages to disk.
	Persistent *bool `key:"persistent" default:"true"`
	// Fail the delivery of a message that no queue takes. With false, such a message is logged and counted, but
	// lost.
	Mandatory *bool `key:"mandatory" default:"true"`
	Payload
}

func (AMQPInput) driver()  {}
func (AMQPOutput) driver() {}
