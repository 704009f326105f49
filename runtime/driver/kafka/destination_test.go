package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func limited(t *testing.T, maxBytes int) (*kafkatest.Cluster, settings.KafkaOutput) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	testkit.Must(t, c.CreateTopic("limited", 1, map[string]string{"max.message.bytes": strconv.Itoa(maxBytes)}))
	to := output(c)
	to.Topic.Text = "limited"
	return c, to
}

// readUntilEnd sends a last record, and returns the first bytes of those before it.
func readUntilEnd(t *testing.T, c *kafkatest.Cluster, topic string) (bodies []string) {
	write(t, c, topic, 0, "end")
	reader := foreign(t, c, kgo.ConsumeTopics(topic))
	for !slices.Contains(bodies, "end") {
		reader.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { bodies = append(bodies, strings.TrimSpace(string(r.Value))) })
	}
	return bodies[:len(bodies)-1]
}

func TestRefusedBatchIsSplitInOrder(t *testing.T) {
	c, to := limited(t, 100_000)
	to.Key.Text = "k"
	var want []string
	msgs, errs := make([]*message.Message, 200), make([]error, 200)
	for i := range msgs {
		msgs[i] = drivertest.Message(strconv.Itoa(i) + strings.Repeat(" ", 10_000))
		want = append(want, strconv.Itoa(i))
	}
	msgs[77], want = drivertest.Message(strings.Repeat("x", 200_000)), slices.Delete(want, 77, 78)
	drivertest.Open(t, New(to)).(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
	drivertest.WantError(t, errs[77], "permanent [kafka:MESSAGE_TOO_LARGE]")
	testkit.Must(t, errors.Join(slices.Delete(errs, 77, 78)...))
	// A record that got ahead of a refused one is written again behind it, so the last of each counts.
	got := readUntilEnd(t, c, "limited")
	slices.Reverse(got)
	seen := map[string]bool{}
	got = slices.DeleteFunc(got, func(body string) bool {
		defer func() { seen[body] = true }()
		return seen[body]
	})
	slices.Reverse(got)
	if !slices.Equal(got, want) {
		t.Errorf("the topic has %v", got)
	}
}

func TestRecordsThatShareABatchByChanceFailAlone(t *testing.T) {
	c, to := limited(t, 100_000)
	out := drivertest.Open(t, New(to))
	var sending sync.WaitGroup
	sending.Go(func() {
		drivertest.WantError(t, drivertest.Deliver(t, out, strings.Repeat("x", 200_000)), "permanent [kafka:MESSAGE_TOO_LARGE]")
	})
	for range 199 {
		sending.Go(func() {
			if err := drivertest.Deliver(t, out, strings.Repeat("y", 10_000)); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	if got := len(readUntilEnd(t, c, "limited")); got != 199 {
		t.Errorf("the topic has %d records", got)
	}
}

func TestLargeRecord(t *testing.T) {
	_, to := limited(t, 5_000_000)
	body := strings.Repeat("x", 1_020_000)
	testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, New(to)), body))
	to.MaxMessageBytes = 1_000_000
	testkit.Contains(t, fmt.Sprint(drivertest.Deliver(t, drivertest.Open(t, New(to)), body)), "max_message_bytes is 1000000")
}

func TestRetryAwaitsTheRecordInFlight(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	out := drivertest.Open(t, New(output(c)))
	testkit.Must(t, drivertest.Deliver(t, out, "first"))
	resume := make(chan struct{})
	c.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.SleepControl(func() { <-resume })
		return nil, nil, false
	})
	m := drivertest.Message("once")
	for range 3 {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := out.Send(ctx, m)
		cancel()
		drivertest.WantError(t, err, "timeout []")
	}
	close(resume)
	_, err := out.Send(t.Context(), m)
	testkit.Must(t, err)
	if got := readUntilEnd(t, c, "events"); !slices.Equal(got, []string{"first", "once"}) {
		t.Errorf("the topic has %q", got)
	}
}
