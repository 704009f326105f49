// Package jetstream tests built relays against a NATS server.
package jetstream

import (
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/natstest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestPromises(t *testing.T) {
	brokertest.Run(t, brokertest.Broker{
		Source:      `type: jetstream, url: "{{env.URL}}", stream: EVENTS, ack_wait: 2s, prefetch: 300`,
		Destination: `type: jetstream, url: "{{env.URL}}", subject: events.all`,
		Start: func(t *testing.T) brokertest.Server {
			s := natstest.StartStream(t)
			return brokertest.Server{Env: rig.Env{"URL": s.URL}, Stop: s.Stop, Resume: s.Resume}
		},
		Stall: 3 * time.Second, Shares: true,
	})
}
