// Package redisstream tests built relays against a Redis stream.
package redisstream

import (
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func start(t *testing.T) brokertest.Server {
	node := redistest.Standalone(t).Masters[0]
	stop := func() {
		if err := node.Admin.Save(t.Context()).Err(); err != nil {
			t.Error(err)
		}
		node.Kill()
	}
	return brokertest.Server{Env: rig.Env{"URL": "redis://:" + node.Admin.Options().Password + "@" + node.Addr}, Stop: stop, Resume: node.Restart}
}

func TestPromises(t *testing.T) {
	const keys = `type: redis, url: "{{env.URL}}", stream: events`
	brokertest.Run(t, brokertest.Broker{
		Source: keys + `, group: relays, consumer: "{{env.REPLICA}}", ack_wait: 2s`, Destination: keys,
		Start: start, Stall: 5 * time.Second, Shares: true,
	})
}
