package kafka

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func client(t *testing.T, c *kafkatest.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Address))...)
	testkit.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// read returns the first n records of a topic.
func read(t *testing.T, c *kafkatest.Cluster, topic string, n int) (records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	for reader := client(t, c, kgo.ConsumeTopics(topic)); len(records) < n; {
		records = append(records, reader.PollFetches(ctx).Records()...)
		if ctx.Err() != nil {
			t.Fatalf("%s has %d records, want %d", topic, len(records), n)
		}
	}
	return records
}

func describe(records []*kgo.Record) (texts []string) {
	for _, r := range records {
		headers := slices.DeleteFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == "Idempotency-Key" })
		texts = append(texts, fmt.Sprintf("%#v %#v %d %#v", r.Key, r.Value, r.Timestamp.UnixMilli(), append([]kgo.RecordHeader{}, headers...)))
	}
	return texts
}

const brokers = `type: kafka, brokers: ["{{env.BROKER}}"], `

func TestCopy(t *testing.T) {
	t.Parallel()
	brokertest.RunCopy(t, brokertest.Copy{
		Source: brokers + `topic: events, group: relays`, Destination: `type: kafka, brokers: ["{{env.OUT}}"], topic: copies`,
		Start: func(t *testing.T) brokertest.Ends {
			c := kafkatest.Start(t, 1)
			testkit.Must(t, c.CreateTopic("copies", 1, nil))
			at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
			records := []*kgo.Record{
				{Key: []byte("\xff\x00k"), Value: []byte("\xfe\x00"), Headers: []kgo.RecordHeader{
					{Key: "zeta", Value: []byte("\xff")}, {Key: "eventType", Value: []byte("a")}, {Key: "null"}, {Key: "empty", Value: []byte{}},
					{Key: "zeta", Value: []byte("2")}, {Key: "a b", Value: []byte("\x00")}, {Key: "host", Value: []byte("db1")},
				}},
				{Key: []byte("empty"), Value: []byte{}},
				{Key: []byte("tombstone")},
				{Key: []byte{}, Value: []byte("{ \"a\": 1.0 }\n"), Headers: []kgo.RecordHeader{
					{Key: "Content-Type", Value: []byte("text/csv")}, {Key: "idempotency-key", Value: []byte("own")}, {Key: "last", Value: []byte("1")},
				}},
				{Value: []byte("keyless")},
			}
			return brokertest.Ends{
				Env: rig.Env{"BROKER": c.Address, "OUT": c.Address}, Down: rig.FreeAddress(t),
				Write: func() []string {
					for _, r := range records {
						r.Topic, r.Timestamp = "events", at
					}
					testkit.Must(t, client(t, c).ProduceSync(t.Context(), records...).FirstErr())
					return describe(records)
				},
				Read: func(n int) []string { return describe(read(t, c, "copies", n)) },
			}
		},
	})
}
