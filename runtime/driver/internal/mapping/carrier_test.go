package mapping

import (
	"testing"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type tally struct{ total float64 }

func (t *tally) Add(n float64) { t.total += n }

func TestWhatCannotTravelIsCountedOnce(t *testing.T) {
	c, counted := NewCarrier(drivertest.Host(t, "out"), new(settings.Payload), Protocol{Sources: []string{"kafka"}}), new(tally)
	c.leftOut = counted
	m := drivertest.Message("a")
	m.Protocol, m.Sent = "amqp", &message.Sent{Properties: Properties("routing_key", "a", "app_id", "shop")}
	m.SetHeader("Odd", "\xff")
	for attempt := range int64(3) {
		m.SetAttribute("delivery.attempt", value.Int(attempt+1))
		_, header, err := c.Outgoing(m)
		testkit.Must(t, err)
		c.Keep(m, header, func(f message.Field) bool { return utf8.ValidString(f.Value) })
	}
	if counted.total != 2 {
		t.Errorf("counted %v, want the header and app_id", counted.total)
	}
}

func TestDeadLetterDoesNotExpire(t *testing.T) {
	m := drivertest.Message("a")
	m.Protocol, m.Sent = "amqp", &message.Sent{Properties: Properties("expiration", "5")}
	for want, deadLetters := range map[string]bool{"5": false, "": true} {
		h := drivertest.Host(t, "out")
		h.DeadLetters = deadLetters
		if got := NewCarrier(h, new(settings.Payload), Protocol{Sources: []string{"amqp"}}).Expiry(m, "expiration"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
