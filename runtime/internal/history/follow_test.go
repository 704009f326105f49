package history

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/stores"
)

func TestFollowOfARecordThatNamesNoRouter(t *testing.T) {
	h := &History{catchAll: []string{"desk"}}
	chose := func(name string) []stores.Answer { return []stores.Answer{{Candidate: name, P: 1, Chosen: true}} }
	for name, c := range map[string]struct {
		rec  stores.CallRecord
		want string
	}{
		"a model's choice":           {stores.CallRecord{Model: "m", Decision: chose("desk"), DeliveredTo: []string{"spare"}, Outcome: fellBack}, "desk"},
		"a rule's choice":            {stores.CallRecord{DeliveredTo: []string{"billing"}, Outcome: delivered}, "billing"},
		"the catch-all":              {stores.CallRecord{DeliveredTo: []string{"desk"}, Outcome: delivered}, ""},
		"a follow-up that stuck":     {stores.CallRecord{Decision: chose("desk"), DeliveredTo: []string{"desk"}, Outcome: delivered}, ""},
		"a choice that nothing took": {stores.CallRecord{Model: "m", Decision: chose("billing"), Outcome: delivered}, ""},
	} {
		if got := strings.Join(h.follow(&c.rec), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
