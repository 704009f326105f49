package eventhubs

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A bench is a hub and a store, which the test reads in the consumer group "relay".
type bench struct {
	*testing.T
	server *azuretest.Server
	hub    *azuretest.Hub
	state  *store
}

func newBench(t *testing.T, partitions int, bodies ...string) *bench {
	t.Parallel()
	b := &bench{T: t, server: azuretest.Start(t), state: newStore()}
	b.hub = b.server.AddHub("hub", partitions, "relay")
	b.add(bodies...)
	return b
}

func (b *bench) add(bodies ...string) {
	for _, body := range bodies {
		b.server.Do(func() { b.hub.Add(amqp.NewMessage([]byte(body))) })
	}
}

type running struct {
	replica
	*drivertest.Intake
	stop func()
}

// start returns once the health of a new replica has that text.
func (b *bench) start(start, health string) running {
	r := running{replica: b.state.replica(settings.EventHubsInput{Azure: account(b.server), Topic: "hub", Group: "relay", Start: start}, shortTerm), Intake: drivertest.NewIntake()}
	r.stop = drivertest.Start(b, r.replica, r.Intake)
	drivertest.AwaitHealth(b.T, r.replica.Source, health)
	return r
}

func (b *bench) expect(r running, bodies ...string) {
	b.Helper()
	for _, want := range bodies {
		a := r.Next(b)
		a.Ack()
		if a.BodyText() != want {
			b.Errorf("got %s, want %s", a.Body(), want)
		}
	}
}

func (b *bench) checkpoint(partition int) *checkpoint {
	return &checkpoint{store: b.state.Store, key: fmt.Sprintf("eventhubs:%s:hub:relay:%d", b.server.Addr, partition)}
}

func (b *bench) stored(partition int) record {
	r, _, _ := b.checkpoint(partition).load(b.Context())
	return r
}

func (b *bench) awaitCheckpoint(sequence int64) {
	b.Helper()
	testkit.Eventually(b.T, fmt.Sprint("the checkpoint ", sequence), func() bool { return b.stored(0).Sequence == sequence })
}

func TestEnvelope(t *testing.T) {
	b := newBench(t, 1, "plain")
	b.server.Do(func() {
		b.hub.Add(&amqp.Message{
			Value: "a,b", Annotations: amqp.Annotations{"x-opt-partition-key": "k"}, ApplicationProperties: map[string]any{"Idempotency-Key": "i"},
			Properties: &amqp.MessageProperties{MessageID: "m", CorrelationID: "c", ContentType: new("text/csv")},
		})
		b.hub.Add(&amqp.Message{Sequence: [][]any{{"a", true}}, ApplicationProperties: map[string]any{"Idempotency-Key": "i"}})
	})
	r := b.start("earliest", "<nil>")
	for _, want := range []string{
		"hub-0-0 hub text/plain",
		`i hub text/csv a,b {"eventhubs.correlation_id":"c","eventhubs.enqueued_time":"2026-01-02T03:04:05Z","eventhubs.message_id":"m","eventhubs.offset":"100",` +
			`"eventhubs.partition":"0","eventhubs.partition_key":"k","eventhubs.sequence_number":1,"idempotency_key":"i","ordering_key":"0"}`,
		`i hub application/json ["a",true]`,
	} {
		a := r.Next(t)
		attributes, _ := value.Append(nil, a.Attributes.Value())
		got := fmt.Sprintf("%s %s %s %s %s", a.ID(), a.Subject, a.ContentType(), a.Body(), attributes)
		a.Ack()
		if !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestLatestIsStoredAtOnce(t *testing.T) {
	b := newBench(t, 1, "old")
	b.start("", "<nil>").stop()
	b.add("while stopped")
	b.expect(b.start("", "<nil>"), "while stopped")
}

func TestCheckpointNeverPassesAnUnfinishedEvent(t *testing.T) {
	b := newBench(t, 1, "0", "1", "2", "3")
	r := b.start("earliest", "<nil>")
	b.expect(r, "0")
	unfinished := r.Next(t)
	b.expect(r, "2", "3")
	b.awaitCheckpoint(0)
	time.AfterFunc(shortTerm, unfinished.Nack) // by then, the source is stopping
	r.stop()
	if got := b.stored(0).Sequence; got != 0 {
		t.Errorf("the checkpoint is %d", got)
	}
	b.expect(b.start("earliest", "<nil>"), "1", "2", "3")
	b.awaitCheckpoint(3)
}

func TestCheckpointPastTheEndIsIgnored(t *testing.T) {
	b := newBench(t, 1, "0")
	if err := b.checkpoint(0).claim(t.Context(), "gone", func(record) int64 { return 99 }); err != nil {
		t.Fatal(err)
	}
	b.expect(b.start("", "<nil>"), "0")
}

func TestNewPartitionIsReadFromItsStart(t *testing.T) {
	b := newBench(t, 1, "old")
	r := b.start("latest", "<nil>")
	b.server.Do(func() {
		b.hub.AddPartition()
		b.hub.Add(amqp.NewMessage([]byte("new")))
	})
	b.expect(r, "new")
}

func TestPartitionAddedWhileStoppedIsReadFromItsStart(t *testing.T) {
	b := newBench(t, 1, "old")
	b.start("latest", "<nil>").stop()
	b.server.Do(func() {
		b.hub.AddPartition()
		b.hub.Add(amqp.NewMessage([]byte("new")))
	})
	b.expect(b.start("latest", "<nil>"), "new")
}

func TestReadingGoesOnWhileTheStoreIsDown(t *testing.T) {
	b := newBench(t, 1)
	r := b.start("", "<nil>")
	b.state.down.Store(true)
	drivertest.AwaitHealth(t, r.replica.Source, "state store: it is down")
	time.Sleep(shortTerm) // the lease expires
	b.add("0")
	b.expect(r, "0")
	b.state.down.Store(false)
	b.awaitCheckpoint(0)
	drivertest.AwaitHealth(t, r.replica.Source, "<nil>")
}

func TestReplicasShareAndTakeOver(t *testing.T) {
	b := newBench(t, 2)
	first, second := b.start("", "<nil>"), b.start("", "<nil>")
	testkit.Eventually(t, "two owners", func() bool { return b.stored(0).Owner != b.stored(1).Owner })
	b.add("shared", "shared")
	b.expect(first, "shared")
	b.expect(second, "shared")
	first.stop()
	b.add("left", "left")
	b.expect(second, "left", "left")
}

func TestEvictedReaderComesBackWithAHigherEpoch(t *testing.T) {
	b := newBench(t, 1, "0")
	r := b.start("earliest", "<nil>")
	b.expect(r, "0")
	b.awaitCheckpoint(0)
	h, err := openHub(account(b.server), "hub", nil)
	testkit.Must(t, err)
	foreign, err := h.consumer("relay")
	testkit.Must(t, err)
	defer foreign.close()
	link, err := foreign.open("0", record{Sequence: beginning, Epoch: b.stored(0).Epoch + 1}, extent{})
	testkit.Must(t, err)
	defer azure.Disconnect(link)
	_, err = link.ReceiveEvents(t.Context(), 1, nil)
	testkit.Must(t, err)
	if _, err = link.ReceiveEvents(t.Context(), 1, nil); !azure.Is(service.Error(err), "stolen") {
		t.Errorf("the other reader got %v", err)
	}
	b.add("1")
	b.expect(r, "1")
}

func TestMissingGroupCountsAsAFailedConnection(t *testing.T) {
	b := newBench(t, 1)
	source := Source(settings.EventHubsInput{Azure: account(b.server), Topic: "hub", Group: "missing", Reconnect: settings.Reconnect{Backoff: 1, MaxAttempts: 2}}, nil)
	testkit.Must(t, source.Open(drivertest.Host(t, "in")))
	ctx, cancel := context.WithTimeout(t.Context(), drivertest.Patience)
	defer cancel()
	if got := fmt.Sprint(source.Run(ctx, drivertest.NewIntake())); !strings.Contains(got, "gave up after 2") || !strings.Contains(got, "no consumer group missing") {
		t.Errorf("the source ended with %s", got)
	}
}
