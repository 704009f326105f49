package settings

import "time"

// NATS says how to reach a server.
type NATS struct {
	// The server, or those of one cluster with commas between.
	URL string `key:"url,required" is:"url nats tls ws wss"`
	// The user to log in as.
	Username string `key:"username"`
	// The user's password.
	Password string `key:"password"`
	// A token, in place of a user.
	Token string `key:"token"`
	// A .creds file with a JWT and its seed, in place of a user.
	CredsFile string `key:"creds_file"`
	// The authorities to trust, and a certificate to present.
	TLS *TLS `key:"tls"`
}

// NATSFailover holds the keys that keep a source connected.
type NATSFailover struct {
	// Servers to try in turn when url is down.
	FailoverURLs []string `key:"failover_urls" is:"url nats tls ws wss"`
	// How it connects again.
	Reconnect Reconnect `key:"reconnect"`
}

// NATSInput is a source that subscribes to a subject. What it misses is not sent again.
type NATSInput struct {
	NATS
	// The subject, which may have the wildcards * and >.
	Subject string `key:"subject,required"`
	// A queue group, whose members divide the messages.
	Queue string `key:"queue"`
	// How many messages may wait for room in the buffer. Past that, new ones are dropped.
	Prefetch int `key:"prefetch" max:"10000000" default:"65536"`
	NATSFailover
}

// NATSOutput is a destination that publishes to a subject.
type NATSOutput struct {
	NATS
	// The subject.
	Subject Template `key:"subject,required"`
	Payload
}

// JetStreamInput is a source that reads a stream through a durable consumer.
type JetStreamInput struct {
	NATS
	// The stream. The source waits until it exists.
	Stream string `key:"stream,required"`
	// Read only the subjects that match this. Default: all of the stream's.
	Subject string `key:"subject"`
	// The consumer, which keeps the position and is shared by replicas. Default: the source's name,
	// unless that consumer is another relay's.
	Durable string `key:"durable"`
	// Where a new consumer begins.
	Start string `key:"start" enum:"all new last" default:"new"`
	// If a replica stops responding, its unacknowledged messages go to another after this long. It must be at least
	// 100ms.
	AckWait time.Duration `key:"ack_wait" default:"30s"`
	// How many messages may be unacknowledged, among all replicas.
	Prefetch int `key:"prefetch" max:"1000000" default:"64"`
	NATSFailover
}

// JetStreamOutput is a destination that publishes to a stream, and waits until it is stored.
type JetStreamOutput struct {
	NATSOutput
	// The stream that must store the message. If the subject belongs to another stream, the delivery fails.
	Stream string `key:"stream"`
}

func (NATSInput) driver()      {}
func (NATSOutput) driver()     {}
func (JetStreamInput) driver() {}
