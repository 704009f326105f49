package settings

import (
	"cmp"
	"time"
)

// MQTTClient holds the keys that MQTT sources and destinations share.
type MQTTClient struct {
	// The broker. If tls is set, the connection uses TLS whatever the scheme is.
	URL string `key:"url,required" is:"url mqtt mqtts tcp ssl tls ws wss"`
	// The user name, in place of the URL's.
	Username string `key:"username"`
	// The password, in place of the URL's.
	Password string `key:"password"`
	// The authorities to trust, and a certificate to present.
	TLS *TLS `key:"tls"`
	// The version of MQTT to speak. Only the client for that version is linked.
	ProtocolVersion string `key:"protocol_version,fixed,wired" enum:"3.1.1 5" default:"5"`
	// The client id. A broker allows one connection for each id. Default: hikyaku-RELAY-NAME, to which a destination
	// adds a random ending.
	ClientID string `key:"client_id"`
	// MQTT's quality of service: 0, 1 or 2. At 0 nothing is acknowledged, so messages can be lost.
	QoS *int `key:"qos" max:"2" default:"1"`
	// How long the connection may be silent before a ping.
	Keepalive time.Duration `key:"keepalive" default:"30s"`
}

// MQTTInput is a source that subscribes to MQTT topics.
type MQTTInput struct {
	MQTTClient
	// Other brokers, tried in turn when a connection fails.
	FailoverURLs []string `key:"failover_urls" is:"url mqtt mqtts tcp ssl tls ws wss"`
	// A topic filter, which may hold + and #.
	Topic string `key:"topic"`
	// Several filters, in place of topic.
	Topics []string `key:"topics"`
	// Version 5: share the messages among the clients of this group.
	Group string `key:"group"`
	// Have the broker forget the session when the relay disconnects. Messages that are unacknowledged, or sent while
	// it is away, are then lost.
	CleanSession bool `key:"clean_session"`
	// Version 5: how long the broker keeps messages while the relay is away. Default: for ever, or 1d with group.
	SessionExpiry time.Duration `key:"session_expiry"`
	// Version 5: how many messages may be unacknowledged.
	Prefetch int `key:"prefetch" max:"65535" default:"64"`
	// How a lost connection is made again.
	Reconnect Reconnect `key:"reconnect"`
}

// setDependentDefaults ends only the session of a group's member, which would
// otherwise take its share of messages for ever.
func (s *MQTTInput) setDependentDefaults() {
	if s.Group != "" {
		s.SessionExpiry = cmp.Or(s.SessionExpiry, 24*time.Hour)
	}
}

// MQTTOutput is a destination that publishes to an MQTT broker.
type MQTTOutput struct {
	MQTTClient
	// The topic, which cannot hold + or #.
	Topic Template `key:"topic,required"`
	// Have the broker keep each topic's last message for new subscribers.
	Retain bool `key:"retain"`
	Payload
}

func (MQTTInput) driver()  {}
func (MQTTOutput) driver() {}
