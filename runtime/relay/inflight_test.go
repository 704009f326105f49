package relay

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

func TestOnlyASuccessKeepsTheDedupeKey(t *testing.T) {
	caller, responding := admission{source: new(source), patience: keptByCaller}, admission{source: new(source), patience: noWait}
	polled := admission{source: &source{polls: true}, patience: onlyCopy}
	for name, c := range map[string]struct {
		admission
		outcome driver.Outcome
		kept    bool
	}{
		"delivered":        {caller, driver.Outcome{Status: driver.Delivered}, true},
		"filtered":         {caller, driver.Outcome{Status: driver.Filtered}, true},
		"dead-lettered":    {caller, driver.Outcome{Status: driver.DeadLettered}, true},
		"failed":           {caller, driver.Outcome{Status: driver.Failed}, false},
		"invalid":          {caller, driver.Outcome{Status: driver.DeadLettered, Invalid: true}, false},
		"no reply":         {responding, driver.Outcome{Status: driver.DeadLettered}, false},
		"a redirect":       {responding, driver.Outcome{Status: driver.Delivered, Reply: &driver.Reply{Status: 302}}, false},
		"a poll's invalid": {polled, driver.Outcome{Status: driver.DeadLettered, Invalid: true}, true},
	} {
		if got := c.keepsDedupeKey(c.outcome); got != c.kept {
			t.Errorf("%s: kept is %v", name, got)
		}
	}
}
