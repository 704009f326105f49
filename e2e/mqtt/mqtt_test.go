// Package mqtt tests built relays against a real MQTT broker.
package mqtt

import (
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/queuetest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func start(t *testing.T) brokertest.Server {
	broker := queuetest.StartMosquitto(t)
	return brokertest.Server{Env: rig.Env{"URL": broker.URL}, Stop: broker.Stop, Resume: broker.Start}
}

const keys = `type: mqtt, url: "{{env.URL}}", topic: events, client_id: "{{env.REPLICA}}"`

func TestVersion5(t *testing.T) {
	t.Parallel()
	brokertest.Run(t, brokertest.Broker{Source: keys + ", keepalive: 2s, group: relays", Destination: keys, Start: start, Stall: 6 * time.Second, Shares: true})
}

func TestVersion311(t *testing.T) {
	t.Parallel()
	const keys = keys + ", protocol_version: 3.1.1"
	brokertest.Run(t, brokertest.Broker{Source: keys + ", keepalive: 2s", Destination: keys, Start: start, Stall: 6 * time.Second})
}
