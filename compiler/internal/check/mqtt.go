package check

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// mqttClientIDs refuses a client whose id an earlier one has on the same broker.
func (c *checker) mqttClientIDs() {
	first := map[mqttIdentity]*spec.Origin{}
	for _, o := range c.Origins {
		who, ok := c.mqttIdentityOf(o)
		switch {
		case !ok:
		case first[who] == nil:
			first[who] = o
		default:
			o.Errorf(c.Diags, "%s has the same client id on this broker, so the two would evict each other", first[who].Owner()).
				Helpf("give one of them another client_id")
		}
	}
}

// An mqttIdentity is a broker and a client id, as the spec writes them.
type mqttIdentity struct{ broker, id string }

func (c *checker) mqttIdentityOf(o *spec.Origin) (who mqttIdentity, ok bool) {
	_, keys := catalog.At(o)
	if s, ok := o.Field.(*settings.Source); ok { // a destination's default id is unique
		who.id = "hikyaku-" + c.Name + "-" + s.Name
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
