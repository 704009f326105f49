package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
)

// foreign returns a client that is not the relay's, and writes to the partition that a record names.
func foreign(t *testing.T, c *kafkatest.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Address), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	testkit.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func write(t *testing.T, c *kafkatest.Cluster, topic string, partition int32, body string) {
	testkit.Must(t, foreign(t, c).ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(body)}).FirstErr())
}

func expect(t *testing.T, in *drivertest.Intake, want string) {
	t.Helper()
	a := in.Next(t)
	a.Ack()
	if a.BodyText() != want {
		t.Errorf("got %s, want %s", a.Body(), want)
	}
}

func TestNewPartitionsAreReadFromTheirStart(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 2)
	grow := func(count int32) {
		request := kmsg.NewPtrCreatePartitionsRequest()
		request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "events", Count: count}}
		_, err := request.RequestWith(t.Context(), foreign(t, c))
		testkit.Must(t, err)
	}
	keys := input(c)
	keys.Start = "latest"
	write(t, c, "events", 1, "old")
	_, stop := start(t, keys)
	stop()
	grow(3)
	write(t, c, "events", 2, "while stopped")
	in, _ := start(t, keys)
	expect(t, in, "while stopped")
	grow(4)
	write(t, c, "events", 3, "while running")
	expect(t, in, "while running")
}

func TestMissingTopicIsAwaitedAndReadWhole(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	s := input(c)
	s.Topic, s.Start, s.Reconnect.MaxAttempts = "later", "latest", 1
	source, in := Subscribe(s), drivertest.NewIntake()
	drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "topic later: UNKNOWN_TOPIC_OR_PARTITION")
	testkit.Must(t, c.CreateTopic("later", 1, nil))
	write(t, c, "later", 0, "first")
	expect(t, in, "first")
	drivertest.AwaitHealth(t, source, "<nil>")
}

func TestTopicCreatedWhileStopped(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	s := input(c)
	s.Topic, s.Topics, s.Start = "", []string{"events", "later"}, "latest"
	stop := drivertest.Start(t, Subscribe(s), drivertest.NewIntake())
	observer := &member{consumer: &consumer{settings: s}, client: foreign(t, c)}
	testkit.Eventually(t, "the first commit", func() bool {
		at, _ := observer.committed(t.Context(), "events", []int32{0})
		return len(at) > 0
	})
	stop()
	for _, topic := range []string{"unrelated", "later"} {
		testkit.Must(t, c.CreateTopic(topic, 1, nil))
		write(t, c, topic, 0, topic)
	}
	s.Topics = append(s.Topics, "unrelated") // the group never waited for it, so start applies
	in, _ := start(t, s)
	expect(t, in, "later")
	write(t, c, "unrelated", 0, "new")
	expect(t, in, "new")
}

func TestJoinsAGroupThatUsesRanges(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 2)
	var has atomic.Int64
	foreign(t, c, kgo.ConsumerGroup("g"), kgo.ConsumeTopics("events"), kgo.Balancers(kgo.RangeBalancer()), kgo.HeartbeatInterval(100*time.Millisecond),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			has.Store(int64(len(topics["events"])))
		}))
	testkit.Eventually(t, "the other member to join", func() bool { return has.Load() == 2 })
	in, _ := start(t, input(c))
	testkit.Eventually(t, "the partitions to be divided", func() bool { return has.Load() == 1 })
	write(t, c, "events", 0, "a")
	write(t, c, "events", 1, "a")
	expect(t, in, "a")
}

func TestCommitPassesTheMarkerOfATransaction(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	in, _ := start(t, input(c))
	writer := foreign(t, c, kgo.TransactionalID("writer"))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		testkit.Must(t, writer.BeginTransaction())
		testkit.Must(t, writer.ProduceSync(t.Context(), &kgo.Record{Topic: "events", Value: fmt.Append(nil, end)}).FirstErr())
		testkit.Must(t, writer.EndTransaction(t.Context(), end))
	}
	expect(t, in, "true")
	observer := &member{consumer: &consumer{settings: input(c)}, client: writer}
	testkit.Eventually(t, "the lag to be zero", func() bool {
		at, _ := observer.committed(t.Context(), "events", []int32{0})
		return at[0].Offset == 4
	})
	if len(in.Arrivals) > 0 {
		t.Errorf("%q came too", in.Next(t).Body())
	}
}
