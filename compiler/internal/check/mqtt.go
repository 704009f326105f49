package check

import (
	"cmp"
	"math"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/mqtttopic"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) mqttClient(s *settings.MQTTClient) {
	c.tlsClient(s.TLS)
	if c.known(&s.Keepalive) && (s.Keepalive < time.Second || s.Keepalive > math.MaxUint16*time.Second) {
		c.errorf(&s.Keepalive, "keepalive must be from 1s to 65535s")
	}
}

func (c *checker) mqttText(field *string, check func(string) error) {
	if err := check(*field); err != nil && c.known(field) {
		c.errorf(field, "%s %v", c.Of(field).Key.Name, err)
	}
}

func (c *checker) mqttInput(s *settings.MQTTInput) {
	c.mqttClient(&s.MQTTClient)
	c.oneOfTwo(s, &s.Topic, &s.Topics, `"topic" or "topics"`)
	c.mqttText(&s.Topic, mqtttopic.CheckFilter)
	for i := range s.Topics {
		c.mqttText(&s.Topics[i], mqtttopic.CheckFilter)
	}
	if c.known(&s.Topics) && len(s.Topics) == 0 {
		c.errorf(&s.Topics, "topics is empty")
	}
	if s.ProtocolVersion == "3.1.1" {
		c.refuse("needs protocol_version: 5", &s.Group)
		c.ignored("with MQTT 3.1.1, where the broker decides", &s.Prefetch, &s.SessionExpiry)
		return
	}
	c.mqttText(&s.Group, mqtttopic.CheckGroup)
	if c.Has(&s.Group) && !c.Has(&s.ClientID) {
		c.warnAt(&s.Group, "replicas of this group would have the same client id, and evict each other").
			Helpf(`give each its own, as in client_id: "relay-{{env.HOSTNAME}}"`)
	}
	if s.CleanSession {
		c.ignored("with clean_session", &s.SessionExpiry)
	} else if c.known(&s.SessionExpiry) && s.SessionExpiry < time.Second {
		c.errorf(&s.SessionExpiry, "session_expiry must be at least 1s").Helpf("to keep no session, set clean_session: true")
	}
}

func (c *checker) mqttOutput(s *settings.MQTTOutput) {
	c.mqttClient(&s.MQTTClient)
	if err := mqtttopic.CheckName(s.Topic.Text); err != nil && s.Topic.Text != "" && c.known(&s.Topic) && tmpl.Literal(s.Topic.Text) {
		c.errorf(&s.Topic, "topic %v", err)
	}
	if s.ProtocolVersion == "3.1.1" {
		c.ignored("with MQTT 3.1.1, which carries only the body", &s.Headers)
	}
}

// mqttIdentity refuses a client whose id an earlier one has on the same broker.
func (c *checker) mqttIdentity(o *spec.Origin) {
	who, ok := c.mqttIdentityOf(o)
	if !ok {
		return
	}
	for _, earlier := range c.Origins[:slices.Index(c.Origins, o)] {
		if other, ok := c.mqttIdentityOf(earlier); ok && other == who {
			o.Errorf(c.diags, "%s has the same client id on this broker, so the two would evict each other", earlier.Owner()).
				Helpf("give one of them another client_id")
			return
		}
	}
}

// An mqttIdentity is a broker and a client id, as the spec writes them.
type mqttIdentity struct{ broker, id string }

func (c *checker) mqttIdentityOf(o *spec.Origin) (who mqttIdentity, ok bool) {
	keys := endpointOf(o).Driver
	if s, ok := o.Field.(*settings.Source); ok { // a destination's default id is unique
		keys, who.id = s.Driver, "hikyaku-"+c.Name+"-"+s.Name
	}
	var client *settings.MQTTClient
	switch keys := keys.(type) {
	case *settings.MQTTInput:
		client = &keys.MQTTClient
	case *settings.MQTTOutput:
		client = &keys.MQTTClient
	}
	if client == nil || !c.Has(&client.URL) {
		return who, false
	}
	if c.Has(&client.ClientID) {
		who.id = cmp.Or(c.Of(&client.ClientID).Text, who.id)
	}
	who.broker = c.Of(&client.URL).Text
	if u, err := url.Parse(who.broker); err == nil && u.Host != "" {
		who.broker = net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "1883"))
	}
	return who, who.id != "" && who.broker != ""
}
