package ai

import (
	"slices"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestATieIsUnsureWhereConfidenceCounts(t *testing.T) {
	for _, c := range []struct {
		least float64
		p     []float64
		want  []string
	}{
		{0.5, []float64{0.5, 0.5}, nil},
		{0.5, []float64{0.51, 0.49}, []string{"billing"}},
		{0, []float64{0.5, 0.5}, []string{"billing"}},
	} {
		r, d := new(aiRouter), new(decision.Detail)
		r.Settings.MinConfidence, r.Settings.Candidates = c.least, []settings.Candidate{{Name: "billing"}, {Name: "tech"}}
		r.judge(&model.Answer{P: c.p}, d)
		if !slices.Equal(d.Destinations, c.want) {
			t.Errorf("min_confidence %v and %v gave %v: %s", c.least, c.p, d.Destinations, d.Why)
		}
	}
}
