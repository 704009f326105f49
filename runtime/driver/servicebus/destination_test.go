package servicebus

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestLetter(t *testing.T) {
	s := azuretest.Start(t)
	q := s.AddQueue("q")
	d := drivertest.Open(t, Destination(settings.ServiceBusOutput{
		Azure: settings.Azure{ConnectionString: s.ConnectionString() + "\r\n"}, Queue: "q", GroupID: settings.Template{Text: "customer"},
		Payload: settings.Payload{Body: settings.Template{Text: "new"}, Headers: settings.Map[settings.Template]{{Name: "eventType", Value: settings.Template{Text: "paid"}}}},
	}, nil))
	m := message.New([]byte("old"))
	m.Subject, m.Header = "order", message.Header{{Name: "X-Tag", Value: "a"}, {Name: "X-Tag", Value: "\xff"}}
	m.SetContentType("text/csv")
	m.SetID(strings.Repeat("a", 129))
	if _, err := d.Send(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	sent := azuretest.Read(s, q.Messages)[0]
	got := fmt.Sprintf("%s %.8s %s %s %s %v", sent.GetData(), sent.Properties.MessageID, *sent.Properties.GroupID, *sent.Properties.Subject, *sent.Properties.ContentType, sent.ApplicationProperties)
	if want := "new c12cb024 customer order text/csv map[X-Tag:YSwg/w== eventType:paid]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	m.SetHeader("X-Large", strings.Repeat("a", maxPropertyBytes))
	if _, err := d.Send(t.Context(), m); err != nil || azuretest.Read(s, q.Messages)[1].ApplicationProperties["X-Large"] != nil {
		t.Errorf("a header that is too large was not left out: %v", err)
	}
}

func TestBatches(t *testing.T) {
	const third = azuretest.MaxMessageBytes/3 + 1
	for _, test := range []struct {
		name string
		// Each message is a letter, which is its session, then a name, and so many bytes if it has a size.
		messages          []string
		sizes             map[string]int
		refused, with     string
		batches, outcomes string
	}{
		{name: "by session", messages: []string{"a1", "b1", "a2", "b2", "a3"}, batches: "[2 3]", outcomes: "....."},
		{name: "by count", messages: slices.Repeat([]string{"a1"}, 101), batches: "[1 100]", outcomes: strings.Repeat(".", 101)},
		{name: "one too large", messages: []string{"a1", "a2", "a3", "a4"}, sizes: map[string]int{"a2": 4 * third}, batches: "[1 2]", outcomes: ".p.."},
		{name: "one at fault", messages: []string{"a1", "a2", "a3"}, refused: "a2", with: "amqp:not-allowed", batches: "[1 1 1 3]", outcomes: ".p."},
		{
			name: "nothing overtakes a retry", messages: []string{"a1", "a1", "a2", "a1", "a1", "b1"}, sizes: map[string]int{"a1": third, "a2": third},
			refused: "a2", with: "com.microsoft:server-busy", batches: "[1 2 2]", outcomes: "..rrr.",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := azuretest.Start(t)
			q := s.AddQueue("q")
			s.Refuse = func(batch []*amqp.Message) string {
				if slices.ContainsFunc(batch, func(m *amqp.Message) bool { return string(m.GetData()[:2]) == test.refused }) {
					return test.with
				}
				return ""
			}
			var msgs []*message.Message
			for _, name := range test.messages {
				m := drivertest.Message(name + strings.Repeat(" ", test.sizes[name]))
				m.Subject, msgs = name[:1], append(msgs, m)
			}
			errs := make([]error, len(msgs))
			d := drivertest.Open(t, Destination(settings.ServiceBusOutput{Azure: account(s), Queue: "q", GroupID: bySubject}, nil))
			d.(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
			var outcomes string
			for _, err := range errs {
				if err == nil {
					outcomes += "."
				} else {
					outcomes += driver.Classify(err).Class.String()[:1]
				}
			}
			s.Do(func() {
				slices.Sort(s.Batches)
				if fmt.Sprint(s.Batches) != test.batches || outcomes != test.outcomes || len(q.Messages()) != strings.Count(outcomes, ".") {
					t.Errorf("batches %v gave %s, and the queue has %d", s.Batches, outcomes, len(q.Messages()))
				}
			})
		})
	}
}

func TestErrors(t *testing.T) {
	s := azuretest.Start(t)
	s.AddQueue("q")
	d := drivertest.Open(t, Destination(settings.ServiceBusOutput{Azure: account(s), Queue: "q"}, nil))
	for condition, want := range map[string]string{
		"com.microsoft:server-busy":         "rate_limited [servicebus:server-busy 429]",
		"amqp:resource-limit-exceeded":      "rate_limited [servicebus:resource-limit-exceeded 429]",
		"com.microsoft:timeout":             "timeout [servicebus:timeout]",
		"amqp:unauthorized-access":          "permanent [servicebus:unauthorized-access servicebus:unauthorized]",
		"com.microsoft:entity-disabled":     "permanent [servicebus:entity-disabled]",
		"com.microsoft:argument-error":      "permanent [servicebus:argument-error]",
		"amqp:link:message-size-exceeded":   "permanent [servicebus:message_too_large]",
		"amqp:link:detach-forced":           "transient [servicebus:detach-forced connect]",
		"amqp:internal-error":               "transient [servicebus:internal-error servicebus:connlost connect]",
		"com.microsoft:operation-cancelled": "transient [servicebus:operation-cancelled 5xx]",
	} {
		s.Do(func() { s.Batches, s.Refuse = nil, func([]*amqp.Message) string { return condition } })
		drivertest.WantError(t, drivertest.Deliver(t, d, "a"), want)
		s.Do(func() {
			s.Refuse = nil
			if len(s.Batches) != 1 {
				t.Errorf("%s: one attempt sent %d times", condition, len(s.Batches))
			}
		})
		if err := drivertest.Deliver(t, d, "b"); err != nil {
			t.Errorf("after %s: %v", condition, err)
		}
	}
}
