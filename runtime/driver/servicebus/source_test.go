package servicebus

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// read starts a source on a queue that prepare has filled.
func read(t *testing.T, prefetch int, prepare func(*azuretest.Queue)) (*azuretest.Server, *azuretest.Queue, *drivertest.Intake) {
	t.Parallel()
	s, in := azuretest.Start(t), drivertest.NewIntake()
	q := s.AddQueue("q")
	s.Do(func() { prepare(q) })
	drivertest.Start(t, Source(settings.ServiceBusInput{Azure: account(s), Queue: "q", Prefetch: prefetch, Reconnect: quickly}, nil), in)
	return s, q, in
}

func inSession(id, body string) *amqp.Message {
	return &amqp.Message{Data: [][]byte{[]byte(body)}, Properties: &amqp.MessageProperties{GroupID: &id}}
}

func awaitEmpty(t *testing.T, s *azuretest.Server, q *azuretest.Queue) {
	t.Helper()
	testkit.Eventually(t, "an empty queue", func() bool { return azuretest.Read(s, q.Messages) == nil })
}

func wantQuiet(t *testing.T, in *drivertest.Intake, d time.Duration) {
	t.Helper()
	select {
	case a := <-in.Arrivals:
		a.Ack()
		t.Errorf("%q arrived", a.Body())
	case <-time.After(d):
	}
}

func TestEnvelope(t *testing.T) {
	_, _, in := read(t, 1, func(q *azuretest.Queue) {
		q.Add(&amqp.Message{
			Data:                  [][]byte{[]byte("a,"), []byte("b")},
			Properties:            &amqp.MessageProperties{MessageID: uint64(7), CorrelationID: "c", Subject: new("order"), ContentType: new("text/csv")},
			ApplicationProperties: map[string]any{"x-count": int32(3), "raw": []byte{0xff}},
		}, &amqp.Message{Value: `{"n":1}`, Properties: &amqp.MessageProperties{MessageID: "m"}, ApplicationProperties: map[string]any{"idempotency-key": "k"}})
	})
	for _, want := range []string{
		`q-1 order text/csv a,b [Content-Type=text/csv raw=/w== (amqp1:value) x-count=3 (amqp1:value)] {"ordering_key":"q","servicebus.correlation_id":"c","servicebus.delivery_count":1,` +
			`"servicebus.enqueued_time":"2026-01-02T03:04:05Z","servicebus.entity":"q","servicebus.message_id":"7","servicebus.sequence_number":1}`,
		`k q application/json {"n":1} [idempotency-key=k] {"idempotency_key":"k",`,
	} {
		a := in.Next(t)
		attributes, _ := value.Append(nil, a.Attributes.Value())
		got := fmt.Sprintf("%s %s %s %s %v %s", a.ID(), a.Subject, a.ContentType(), a.Body(), drivertest.Fields(a.Header), attributes)
		a.Ack()
		if !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestPrefetchBoundsWhatIsLocked(t *testing.T) {
	s, q, in := read(t, 2, func(q *azuretest.Queue) { q.Add(inSession("", "1"), inSession("", "2"), inSession("", "3")) })
	first, second := in.Next(t), in.Next(t)
	wantQuiet(t, in, 200*time.Millisecond)
	first.Ack()
	in.Next(t).Ack()
	second.Ack()
	awaitEmpty(t, s, q)
}

func TestLocksAreRenewed(t *testing.T) {
	for _, sessions := range []bool{false, true} {
		t.Run(fmt.Sprint("sessions ", sessions), func(t *testing.T) {
			s, q, in := read(t, 0, func(q *azuretest.Queue) {
				q.Lock, q.Sessions = 2*time.Second, sessions
				q.Add(inSession("a", "slow"))
			})
			a := in.Next(t)
			wantQuiet(t, in, 3500*time.Millisecond)
			a.Ack()
			awaitEmpty(t, s, q)
		})
	}
}

func TestFailedMessageIsAbandonedAfterAPause(t *testing.T) {
	_, _, in := read(t, 0, func(q *azuretest.Queue) { q.Add(inSession("", "1")) })
	first := in.Next(t)
	failed := time.Now()
	first.Nack()
	a := in.Next(t)
	count, _ := a.Attributes.Get("servicebus.delivery_count")
	text, _ := value.Append(nil, count)
	a.Ack()
	if time.Since(failed) < firstPause/2 || string(text) != "2" {
		t.Errorf("delivery %s came after %v", text, time.Since(failed))
	}
}

func TestSessionsAreBoundedOrderedAndReleased(t *testing.T) {
	const sessions, each = maxSessions + 2, 5
	s, q, in := read(t, 0, func(q *azuretest.Queue) {
		q.Sessions = true
		for n := range sessions * each {
			q.Add(inSession(strconv.Itoa(n%sessions), strconv.Itoa(n/sessions)))
		}
	})
	next := map[string]int{}
	take := func() drivertest.Arrival {
		a := in.Next(t)
		key, _ := a.Attributes.Get("ordering_key")
		if session, _ := a.Attributes.Get("servicebus.session_id"); a.BodyText() != strconv.Itoa(next[key.Text()]) || session.Text() != key.Text() {
			t.Errorf("%s of session %s came in place %d of %s", a.Body(), session.Text(), next[key.Text()], key.Text())
		}
		next[key.Text()]++
		return a
	}
	var held []drivertest.Arrival
	for range maxSessions * each {
		held = append(held, take())
	}
	wantQuiet(t, in, 200*time.Millisecond)
	for _, a := range held {
		a.Ack()
	}
	for range (sessions - maxSessions) * each {
		take().Ack()
	}
	awaitEmpty(t, s, q)
	testkit.Eventually(t, "idle sessions to be released", func() bool { return azuretest.Read(s, q.LockedSessions) == 0 })
}

func TestMessageThatTheSDKCannotReadDoesNotCrashTheRelay(t *testing.T) {
	t.Parallel()
	s := azuretest.Start(t)
	q := s.AddQueue("q")
	s.Do(func() {
		q.Add(&amqp.Message{Value: "a", ApplicationProperties: map[string]any{"DeadLetterReason": true}})
	})
	source := Source(settings.ServiceBusInput{Azure: account(s), Queue: "q", Reconnect: settings.Reconnect{Backoff: time.Hour}}, nil)
	drivertest.Start(t, source, drivertest.NewIntake())
	drivertest.AwaitHealth(t, source, errUnreadable.Error())
}
