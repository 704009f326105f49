package settings

// Kafka says how to reach a cluster.
type Kafka struct {
	// The brokers to ask first, as host:port. The port defaults to 9092.
	Brokers []string `key:"brokers,required" is:"host"`
	// What the brokers know this client as. Default: hikyaku-<relay>-<name>.
	ClientID string `key:"client_id"`
	// How to log in.
	SASL *SASL `key:"sasl"`
	// Turns TLS on, with the authorities to trust and a certificate to present.
	TLS *TLS `key:"tls"`
}

// SASL is a login to Kafka.
type SASL struct {
	// The SASL mechanism. plain sends the password as it is, so use it only with tls.
	Mechanism string `key:"mechanism,required" enum:"plain scram-sha-256 scram-sha-512"`
	// The user.
	Username string `key:"username,required"`
	// The user's password.
	Password string `key:"password,required"`
}

// KafkaInput is a source that reads topics as a member of a consumer group.
type KafkaInput struct {
	Kafka
	// The topic, by its exact name.
	Topic string `key:"topic"`
	// Several topics, in place of topic.
	Topics []string `key:"topics"`
	// The consumer group, which keeps the position and divides partitions among replicas.
	Group string `key:"group,required"`
	// Where to begin a topic in which the group has no position.
	Start string `key:"start" enum:"earliest latest" default:"latest"`
	// How many fetched records may wait to enter the buffer at a time.
	Prefetch int `key:"prefetch" max:"1000000" default:"64"`
	// How a lost connection is made again. Only refused credentials, certificates and ACLs count toward
	// max_attempts.
	Reconnect Reconnect `key:"reconnect"`
}

// KafkaOutput is a destination that produces a record for each message.
type KafkaOutput struct {
	Kafka
	// The topic, which must exist.
	Topic Template `key:"topic,required"`
	// The record's key, which chooses its partition as the Java client would. If it is empty, the record has no key.
	// Default: the key that the message came with from a broker.
	Key Template `key:"key"`
	// The largest record to send. The topic's max.message.bytes applies too.
	MaxMessageBytes Size `key:"max_message_bytes" default:"64MiB"`
	// Which replicas must have a record before it counts as delivered.
	Acks string `key:"acks" enum:"all leader none" default:"all"`
	// How records are compressed.
	Compression string `key:"compression" enum:"none gzip snappy lz4 zstd" default:"none"`
	Payload
}

func (KafkaInput) driver()  {}
func (KafkaOutput) driver() {}
