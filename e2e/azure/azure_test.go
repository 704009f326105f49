// Package azure tests built relays against a stand-in for Azure. HIKYAKUC_SOAK=1 adds outages and replicas.
package azure

import (
	"os"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func run(t *testing.T, keys, stores string, prepare func(*testing.T, *azuretest.Server, rig.Env)) {
	t.Parallel()
	keys += `, azure: {connection_string: "{{env.AZURE}}"}`
	broker := brokertest.Broker{
		Source: keys, Destination: keys + `, batch: {max_messages: 500, max_wait: 10ms}`, Stores: stores,
		Start: func(t *testing.T) brokertest.Server {
			s := azuretest.Start(t)
			env := rig.Env{"AZURE": s.ConnectionString()}
			prepare(t, s, env)
			return brokertest.Server{Env: env, Stop: s.Stop, Resume: s.Resume}
		},
		Stall: 12 * time.Second, Shares: true,
	}
	if os.Getenv("HIKYAKUC_SOAK") == "" {
		broker.Only = []string{"kill", "outage"}
	}
	brokertest.Run(t, broker)
}

func TestServiceBus(t *testing.T) {
	run(t, "type: servicebus, queue: q", "", func(_ *testing.T, s *azuretest.Server, _ rig.Env) { s.AddQueue("q").Lock = 5 * time.Second })
}

func TestEventHubs(t *testing.T) {
	const store = `{name: state, type: redis, addr: "{{env.REDIS}}", timeout: 5s, username: "{{env.USER}}", password: "{{env.PASSWORD}}"}`
	run(t, "type: eventhubs, topic: hub", store, func(t *testing.T, s *azuretest.Server, env rig.Env) {
		s.AddHub("hub", 4)
		env["REDIS"], env["USER"], env["PASSWORD"] = redistest.Standalone(t).Settings.Addr, redistest.User, redistest.Password
	})
}
