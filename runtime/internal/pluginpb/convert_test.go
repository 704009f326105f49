package pluginpb

import (
	"errors"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestWhatTheProtocolHasNoFieldFor(t *testing.T) {
	m := message.New(nil)
	m.KeySuffix, m.Header = "-a", message.Header{{Name: "Raw", Value: "\xff"}}
	e, err := FromMessage(m)
	testkit.Must(t, err)
	if got := e.Message(); got.IdempotencyKey() != m.IdempotencyKey() || got.ID() != m.ID() || got.Header.Get("Raw") != "/w==" {
		t.Errorf("got the key %s and the headers %v", got.IdempotencyKey(), got.Header)
	}
	if !driver.Classify(FromError(driver.Refuse(errors.New("no"))).Err()).Refusal {
		t.Error("a refusal of the relay became one of the message")
	}
}
