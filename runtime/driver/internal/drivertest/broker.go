package drivertest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Broker is what the suite must know to hold a driver to the rules of brokers.
type Broker struct {
	// Type is that of the source.
	Type string
	// TooLarge is the size of a body that is refused, or 0 if the test's server takes any.
	TooLarge int
}

// brokerTests are the rules of brokers. They need [Pair.Broker].
var brokerTests = []test{
	{"a copy is whole", fidelity}, {"odd headers fail nothing", oddHeaders}, {"each delivery has an identity", identity},
	{"a restart is not permanent", restart}, {"a bad message fails alone", badMessage},
	{"nothing later is skipped", lateMessages}, {"a dead letter says why", deadLetter},
}

// pass sends m, and returns it as it arrives.
func (r *run) pass(m *message.Message) *message.Message {
	r.Helper()
	sent := r.send(m, Patience)
	for {
		select {
		case err := <-sent:
			testkit.Must(r, err)
			sent = nil
		case a := <-r.in.Arrivals:
			a.Ack()
			if isProbe(a) {
				continue
			}
			if sent != nil {
				testkit.Must(r, <-sent)
			}
			return a.Message
		case <-time.After(Patience):
			r.Fatalf("%.40q did not arrive", m.Body())
		}
	}
}

// fromElsewhere returns a message as a source of another broker would give it.
func fromElsewhere(body string, fields ...message.Field) *message.Message {
	m := Message(body)
	m.Protocol = "elsewhere"
	m.Sent = new(message.Sent)
	m.Header = append(fields, m.Header...)
	return m
}

// stored returns m as it comes back from the disk buffer, and then from a dead letter.
func stored(t testing.TB, m *message.Message) *message.Message {
	record, err := message.AppendRecord(nil, m)
	testkit.Must(t, err)
	m, err = message.ParseRecord(record)
	testkit.Must(t, err)
	line, err := message.AppendWire(nil, m)
	testkit.Must(t, err)
	m, err = message.ParseWire(line)
	testkit.Must(t, err)
	return m
}

// Fields returns the spelling and the value of each field, with its wire type if it has one.
func Fields(h message.Header) (fields []string) {
	for _, f := range h {
		text := f.Spelling() + "=" + f.Value
		if f.Wire != nil && f.Wire.Type != "" {
			text += " (" + f.Wire.Type + ")"
		}
		fields = append(fields, text)
	}
	return fields
}

func content(m *message.Message) string {
	return fmt.Sprintf("body %q, absent %t, of type %s, key %q, headers %q", m.Body(), m.NoBody(), m.ContentType(), m.Sent.Key, Fields(m.Header))
}

// fidelity has the headers that HTTP would keep back, since between brokers they are data.
func fidelity(r *run) {
	body := `{"n":1}`
	if r.Binary {
		body = "\x00\xff\r\n"
	}
	fields := []message.Field{message.NewField("eventType", "paid"), message.NewField("host", "db1"), message.NewField("Authorization", "none")}
	first := r.pass(fromElsewhere(body, fields...))
	if first.Sent == nil {
		r.Fatal("the source does not say that its message is a broker's")
	}
	for _, want := range Fields(fields) {
		if r.Headers && !slices.Contains(Fields(first.Header), want) {
			r.Errorf("%s is not among %q", want, Fields(first.Header))
		}
	}
	first.Protocol, first.Sent.Time = r.Broker.Type, time.Now().Add(-24*time.Hour)
	if first.Header.Get("Nats-Msg-Id") != "" { // or the stream would take the copy for a repeat
		first.Header = first.Header.Without("Nats-Msg-Id")
		first.SetID("copy")
	}
	second := r.pass(stored(r, first))
	second.Header = second.Header.Without("Nats-Msg-Id")
	if content(second) != content(first) {
		r.Errorf("it went in with  %s\nand came out with %s", content(first), content(second))
	}
}

func oddHeaders(r *run) {
	m := fromElsewhere(`{"n":1}`,
		message.NewField("a b", "c"), message.NewField("", "nameless"), message.NewField("\xff", "binary name"),
		message.NewField("zero", "\x00\xff"), message.NewField("lines", "a\r\nb: c"), message.NewField("empty", ""),
		message.NewField(strings.Repeat("n", 300), "long name"), message.NewField("Reply-To", strings.Repeat("v", 2000)),
		message.NewField("twice", "1"), message.NewField("twice", "2"), message.NewField("CC", "more"),
		message.Field{Name: "Null", Wire: &message.Wire{Type: message.TypeNull}})
	m.Sent.Key = []byte("\xff" + strings.Repeat("k", 2000))
	if got := r.pass(m); got.BodyText() != `{"n":1}` || got.Header.Get("B") != "" {
		r.Errorf("got %s", content(got))
	}
	tombstone := fromElsewhere("")
	tombstone.SetNoBody()
	if got := r.pass(tombstone); len(got.Body()) > 0 {
		r.Errorf("a tombstone became %s", content(got))
	}
}

// identity sends what two routes make of one message.
func identity(r *run) {
	keys := map[string]bool{}
	original := Message(`{"n":1}`)
	for _, suffix := range []string{"-a", "-b"} {
		m := original.Clone()
		m.KeySuffix = suffix
		m.SetHeader("Idempotency-Key", m.IdempotencyKey())
		got := r.pass(m).IdempotencyKey()
		if keys[got] || r.ID && got != m.IdempotencyKey() {
			r.Errorf("the delivery %s arrived as %s", m.IdempotencyKey(), got)
		}
		keys[got] = true
	}
}

func restart(r *run) {
	if r.Interrupt == nil {
		r.Skip("there is no server to lose")
	}
	var sending sync.WaitGroup
	restarting, over := context.WithCancel(r.Context())
	sending.Go(func() {
		for ; restarting.Err() == nil; time.Sleep(10 * time.Millisecond) {
			err := <-r.send(Message(`{"probe":0}`), time.Second)
			if err != nil && driver.Classify(err).Class == driver.Permanent && !driver.Classify(err).Refusal {
				r.Errorf("a message failed for good with %v", err)
			}
		}
	})
	r.Interrupt()
	r.awaitFlow()
	over()
	sending.Wait()
}

func badMessage(r *run) {
	if r.Broker.TooLarge == 0 {
		r.Skip("the server has no limit within reach")
	}
	msgs := make([]*message.Message, 9)
	for i := range msgs {
		msgs[i] = Message(fmt.Sprintf(`{"n":%d}`, i))
	}
	const bad = 4
	msgs[bad] = Message(strings.Repeat("x", r.Broker.TooLarge))
	errs := make([]error, len(msgs))
	if sender, ok := r.out.(driver.BatchSender); ok {
		sender.SendBatch(r.Context(), msgs, errs)
	} else {
		var sending sync.WaitGroup
		for i, m := range msgs {
			sending.Go(func() { errs[i] = <-r.send(m, Patience) })
		}
		sending.Wait()
	}
	for i, err := range errs {
		if i != bad && err != nil {
			r.Errorf("message %d failed with %v", i, err)
		}
	}
	if errs[bad] == nil || driver.Classify(errs[bad]).Class != driver.Permanent || driver.Classify(errs[bad]).Refusal {
		r.Errorf("the bad message gave %#v", errs[bad])
	}
}

func lateMessages(r *run) {
	if !r.Redelivers {
		r.Skip("the protocol keeps nothing")
	}
	r.stop()
	testkit.Must(r, <-r.send(Message(`{"n":1}`), Patience))
	r.in = NewIntake()
	r.stop = Start(r, r.Source(), r.in)
	a := r.next()
	a.Ack()
	if a.BodyText() != `{"n":1}` {
		r.Errorf("got %s", a.Body())
	}
}

func deadLetter(r *run) {
	if !r.Headers {
		r.Skip("the protocol has no headers")
	}
	h := Host(r, "dead_letter")
	h.DeadLetters = true
	r.out = r.Destination()
	testkit.Must(r, r.out.Open(h))
	defer r.out.Close()
	m := Message(`{"n":1}`)
	for n := range 12 { // which would crowd them out of a queue of AWS
		m.SetHeader(fmt.Sprint("A-", n), "a")
	}
	record, _ := value.Parse(`{"reason":"delivery","route":"all","destination":"crm"}`)
	m.SetAttribute("dlq", record)
	testkit.Contains(r, fmt.Sprint(Fields(r.pass(m).Header)), "X-Hikyaku-Dlq-Reason=delivery", "X-Hikyaku-Dlq-Route=all", "X-Hikyaku-Dlq-Destination=crm")
}
