package catalog

import (
	"math"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	mqttSources = Table{
		{
			Type: "mqtt", Mode: "subscribe", Settings: keys[settings.MQTTInput](),
			Choose: mqttLibrary, Constructor: "Source",
			Check:   checks((*Checker).mqttInput),
			Ordered: true, Acks: typed(mqttAcks), Prefetches: true,
			Retention: "the broker's queue for a client, 1,000 messages by default in Mosquitto",
		},
	}
	mqttDestinations = Table{
		{
			Type: "mqtt", Settings: keys[settings.MQTTOutput](),
			Choose: mqttLibrary, Constructor: "Destination",
			Check:        checks((*Checker).mqttOutput),
			OncePerBatch: everyKey, Unconfirmed: typedWithSpec(mqttUnconfirmed),
		},
	}
)

func mqttLibrary(d settings.Driver) (pkg, library string) {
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

func mqttAcks(k *settings.MQTTInput) bool { return !k.CleanSession && *k.WithDefaults().QoS > 0 }

func mqttUnconfirmed(s *spec.Spec, k *settings.MQTTOutput) string {
	switch {
	case s.Known(&k.QoS) && *k.QoS == 0:
		return noAck
	case k.ProtocolVersion == "3.1.1":
		return "if the broker refuses it, which MQTT 3.1.1 cannot report"
	}
	return ""
}

func (c *Checker) mqttClient(s *settings.MQTTClient) {
	c.tlsClient(s.TLS)
	if c.Known(&s.Keepalive) && (s.Keepalive < time.Second || s.Keepalive > math.MaxUint16*time.Second) {
		c.Errorf(&s.Keepalive, "keepalive must be from 1s to 65535s")
	}
}

func (c *Checker) mqttText(field *string, check func(string) error) {
	if err := check(*field); err != nil && c.Known(field) {
		c.Errorf(field, "%s %v", c.Of(field).Key.Name, err)
	}
}

func (c *Checker) mqttInput(s *settings.MQTTInput) {
	c.mqttClient(&s.MQTTClient)
	c.oneOfTwo(s, &s.Topic, &s.Topics, `"topic" or "topics"`)
	c.mqttFilter(&s.Topic)
	if strings.Contains(s.Topic, ",") {
		c.Warnf(&s.Topic, "this is one topic, with a comma in its name").Helpf("list several under topics")
	}
	for i := range s.Topics {
		c.mqttFilter(&s.Topics[i])
	}
	if c.Known(&s.Topics) && len(s.Topics) == 0 {
		c.Errorf(&s.Topics, "topics is empty")
	}
	if s.ProtocolVersion == "3.1.1" {
		c.Refuse("needs protocol_version: 5", &s.Group)
		c.Ignored("with MQTT 3.1.1, where the broker decides", &s.Prefetch, &s.SessionExpiry)
		return
	}
	c.mqttText(&s.Group, brokername.MQTTGroup)
	if c.Has(&s.Group) && !c.Has(&s.ClientID) {
		c.Warnf(&s.Group, "replicas of this group would have the same client id, and evict each other").
			Helpf(`give each its own, as in client_id: "relay-{{env.HOSTNAME}}"`)
	}
	if s.CleanSession {
		c.Ignored("with clean_session", &s.SessionExpiry)
	} else if c.Known(&s.SessionExpiry) && s.SessionExpiry < time.Second {
		c.Errorf(&s.SessionExpiry, "session_expiry must be at least 1s").Helpf("to keep no session, set clean_session: true")
	}
}

func (c *Checker) mqttOutput(s *settings.MQTTOutput) {
	c.mqttClient(&s.MQTTClient)
	if err := brokername.MQTTTopic(s.Topic.Text); err != nil && s.Topic.Text != "" && c.Known(&s.Topic) && tmpl.Literal(s.Topic.Text) {
		c.Errorf(&s.Topic, "topic %v", err)
	}
	if s.ProtocolVersion == "3.1.1" {
		c.Ignored("with MQTT 3.1.1, which carries only the body", &s.Headers)
	}
}

func (c *Checker) mqttFilter(topic *string) {
	c.foreignWildcards(topic, "/", "write + for one level, or # for all that follow", "*", "**", ">")
	c.mqttText(topic, brokername.MQTTFilter)
}
