// Package amqp tests built relays against RabbitMQ.
package amqp

import (
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/queuetest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestPromises(t *testing.T) {
	broker := queuetest.StartRabbitMQ(t)
	const keys = `type: amqp, url: "{{env.URL}}", `
	brokertest.Run(t, brokertest.Broker{
		Source:      keys + `queue: "{{env.QUEUE}}", declare: true`,
		Destination: keys + `routing_key: "{{env.QUEUE}}", batch: {max_messages: 500, max_wait: 10ms}`,
		Start: func(t *testing.T) brokertest.Server {
			return brokertest.Server{Env: rig.Env{"URL": broker.URL + "?heartbeat=2", "QUEUE": t.Name()}, Stop: broker.Stop, Resume: broker.Start}
		},
		Stall: 6 * time.Second, Shares: true,
	})
}
