package workbench

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

func TestTracerNotesPartsUnderTheirSample(t *testing.T) {
	facts := map[string]string{}
	tr := &tracer{byID: map[string]map[string]string{"sample-1": facts, "sample-12": {}}, current: "sample-12"}
	c := &relay.Config{Destinations: []relay.Destination{{Driver: standIn(nil)}}}
	c.Destinations[0].Settings.Name = "out"
	tr.standIns(c)
	for id, subject := range map[string]string{"sample-1": "out body", "sample-1-280": "out[280] body", "sample-1-2-0": "out[2][0] body"} {
		m := message.New([]byte(id))
		m.SetID(id)
		if _, err := c.Destinations[0].Driver.(standIn).Send(t.Context(), m); err != nil {
			t.Fatal(err)
		}
		if facts[subject] != id {
			t.Errorf("%s is %q, want %q", subject, facts[subject], id)
		}
	}
}

func TestFailureLeavesOutThePlaceInTheSpec(t *testing.T) {
	got := failure(`jq: cannot add: string ("x") and number (1) (specs/new.yaml:27)`)
	if want := `failed: jq: cannot add: string ("x") and number (1)`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
