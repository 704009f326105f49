// Package google tests built relays against stand-ins for Google Cloud. HIKYAKUC_SOAK=1 runs every test of a broker.
package google

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/gcptest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const account = `gcp: {project: shop, endpoint: "{{env.PUBSUB}}"}`

func TestPubSub(t *testing.T) {
	b := brokertest.Broker{
		Source:      `type: pubsub, subscription: relay, prefetch: 500, ` + account,
		Destination: `type: pubsub, topic: events, batch: {}, ` + account,
		Stall:       12 * time.Second, Shares: true,
		Start: func(t *testing.T) brokertest.Server {
			p := newPubSub(t)
			p.Env["PUBSUB"] = p.Endpoint
			return brokertest.Server{Env: p.Env, Stop: p.Stop, Resume: p.Resume}
		},
	}
	if os.Getenv("HIKYAKUC_SOAK") == "" {
		b.Only = []string{"kill", "sigterm", "outage"}
	}
	brokertest.Run(t, b)
}

func TestCopy(t *testing.T) {
	const copies = "projects/shop/topics/copies"
	brokertest.RunCopy(t, brokertest.Copy{
		Source:      `type: pubsub, subscription: relay, ` + account,
		Destination: `type: pubsub, topic: copies, ` + strings.Replace(account, "PUBSUB", "OUT", 1),
		Start: func(t *testing.T) brokertest.Ends {
			p := gcptest.NewPubSub(t)
			p.Create(&pubsubpb.Subscription{Name: "projects/shop/subscriptions/copies", Topic: copies})
			describe := func(topic string) (texts []string) {
				for _, m := range p.Messages() {
					attributes := maps.Clone(m.Attributes)
					delete(attributes, "Idempotency-Key")
					if m.Topic == topic {
						texts = append(texts, fmt.Sprintf("%q %q %q", m.Data, m.OrderingKey, attributes))
					}
				}
				return texts
			}
			write := func() []string {
				p.PublishOrdered(gcptest.Topic, []byte("\xff\x00"), map[string]string{"eventType": "a", "EventType": "", "Content-Type": "text/csv", "a b": "c"}, "k")
				p.Publish(gcptest.Topic, nil, map[string]string{"subject": "s"})
				p.Publish(gcptest.Topic, []byte("{ }"), nil)
				return describe(gcptest.Topic)
			}
			read := func(n int) []string {
				testkit.Eventually(t, "the copies", func() bool { return len(describe(copies)) >= n })
				return describe(copies)
			}
			p.Env["PUBSUB"], p.Env["OUT"] = p.Endpoint, p.Endpoint
			return brokertest.Ends{Env: p.Env, Down: rig.FreeAddress(t), Write: write, Read: read}
		},
	})
}

// One relay has all four drivers, since each link takes seconds.
func TestBucketThroughATopicAndBack(t *testing.T) {
	const count = 2500
	p, b := newPubSub(t), gcptest.NewBucket(t, nil)
	for n := range count {
		b.Put(fmt.Sprintf("in/%04d", n), fmt.Sprintf(`{"n":%d}`, n))
	}
	b.Env["PUBSUB"], b.Env["GCS"] = p.Endpoint, b.URL
	relay := rig.Build(t, `
version: 1
name: loop
sources:
  - {name: drops, type: gcs, bucket: data, prefix: in/, after: delete, interval: 1h, gcp: {endpoint: "{{env.GCS}}"}}
  - {name: feed, type: pubsub, subscription: relay, prefetch: 500, `+account+`}
destinations:
  - {name: topic, type: pubsub, topic: events, timeout: 30s, batch: {max_wait: 20ms}, `+account+`}
  - {name: archive, type: gcs, bucket: data, timeout: 30s, batch: {max_wait: 50ms}, gcp: {endpoint: "{{env.GCS}}"}}
  - {name: count, type: stdout}
routes:
  - {name: out, from: [drops], to: [topic]}
  - {name: back, from: [feed], to: [archive, count]}
server: {admin: {disabled: true}}
`).Start(t, rig.Options{Env: b.Env})
	for n := 500; n <= count; n += 500 {
		relay.AwaitOutput(n)
	}
	if status := relay.Stop().Status; status != 0 {
		t.Errorf("exit status %d", status)
	}
	archived := map[string]bool{}
	for _, name := range b.Names() {
		if !strings.HasPrefix(name, "loop/") {
			t.Fatalf("%s is left", name)
		}
		for _, line := range rig.Lines(string(b.Get(name).Content)) {
			archived[line] = true
		}
	}
	if len(archived) != count || len(p.Messages()) != count {
		t.Errorf("%d were published and %d archived, want %d", len(p.Messages()), len(archived), count)
	}
}
