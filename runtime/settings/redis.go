package settings

import "time"

// RedisClient holds the keys that Redis sources and destinations share.
type RedisClient struct {
	// The server. The path is the number of the database.
	URL string `key:"url,required" is:"url redis rediss"`
	// The user name, in place of the URL's.
	Username string `key:"username"`
	// The password, in place of the URL's.
	Password string `key:"password"`
	// The authorities to trust, and a certificate to present.
	TLS *TLS `key:"tls"`
}

// RedisInput is a source that reads a Redis stream or channel.
type RedisInput struct {
	RedisClient
	// Other servers, tried in turn when a connection fails.
	FailoverURLs []string `key:"failover_urls" is:"url redis rediss"`
	// A channel, in place of stream. With *, ? or [ it is a pattern.
	Channel string `key:"channel"`
	// The key of a stream. Needs group.
	Stream string `key:"stream"`
	// The consumer group, which is created if it is missing.
	Group string `key:"group"`
	// This replica's name in the group. Default: HOST-NAME.
	Consumer string `key:"consumer"`
	// Where a new group starts.
	Start string `key:"start" enum:"earliest latest" default:"latest"`
	// How many entries may be unacknowledged.
	Prefetch int `key:"prefetch" default:"64"`
	// How long an entry that has failed, or whose consumer has gone, waits to be read again.
	AckWait time.Duration `key:"ack_wait" default:"30s"`
	// How a lost connection is made again.
	Reconnect Reconnect `key:"reconnect"`
}

// RedisOutput is a destination that appends to a Redis stream or publishes to a channel.
type RedisOutput struct {
	RedisClient
	// A channel, in place of stream.
	Channel Template `key:"channel"`
	// The key of a stream.
	Stream string `key:"stream"`
	// Trim the stream to about this many entries, whether or not they have been read.
	MaxLen int `key:"max_len"`
	Payload
}

func (RedisInput) driver()  {}
func (RedisOutput) driver() {}
