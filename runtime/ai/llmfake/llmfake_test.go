package llmfake

import (
	"math"
	"slices"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func question(multi bool, texts ...string) *model.Question {
	q := &model.Question{Multi: multi, Candidates: []settings.Candidate{
		{Name: "shipping", Description: "Late parcels and the like"},
		{Name: "billing", Description: "Charges, invoices, refunds"},
	}}
	for i, text := range texts {
		q.Turns = append(q.Turns, model.Turn{Role: []string{"user", "model"}[i%2], Content: text})
	}
	return q
}

func followUp(texts ...string) *model.Question {
	return &model.Question{FollowUp: true, Turns: question(false, texts...).Turns}
}

func TestAnswers(t *testing.T) {
	decisions, generative := Decisions(nil, settings.Genkit{}, "llmfake-decisions/clef"), Generative(nil, settings.Genkit{}, "llmfake/router")
	for name, c := range map[string]struct {
		model  model.Model
		q      *model.Question
		choice int
		p      []float64
	}{
		"stems match":            {decisions, question(false, "CHARGED twice on the invoice"), 1, []float64{0.057, 0.943}},
		"a tie takes the first":  {decisions, question(false, "and the weather?"), 0, []float64{0.5, 0.5}},
		"JSON keys do not count": {decisions, question(false, `{"invoice":7,"a":[{"text":"my\nparcel"}]}`), 0, []float64{0.802, 0.198}},
		"only the last turn":     {decisions, question(false, "late parcel", "routed to shipping", "refund"), 1, []float64{0.198, 0.802}},
		"multi":                  {decisions, question(true, "a refund"), 1, []float64{0.182, 0.525}},
		"a follow-up":            {decisions, followUp("late parcel", "routed to billing", "parcel still missing"), 0, []float64{0.750}},
		"a new matter":           {decisions, followUp("late parcel", "routed to billing", "billing question"), 0, []float64{0.100}},
		"generative":             {generative, question(false, "refund the invoice of my parcel"), 1, []float64{0, 0.75}},
		"generative, multi":      {generative, question(true, "refund the invoice of my parcel"), 1, []float64{0.75, 0.75}},
		"generative, at its cap": {generative, question(false, "billing: refund the charge, invoice"), 1, []float64{0, 0.95}},
	} {
		a, err := c.model.Ask(t.Context(), c.q)
		if err != nil || a.Choice != c.choice || a.Model != c.model.Name() || a.Tokens == 0 ||
			!slices.EqualFunc(a.P, c.p, func(x, y float64) bool { return math.Abs(x-y) < 0.001 }) {
			t.Errorf("%s: got %+v, %v; want choice %d of %v", name, a, err, c.choice, c.p)
		}
	}
}

func TestFaults(t *testing.T) {
	for m, want := range map[model.Model]model.Reason{
		Decisions(nil, settings.Genkit{}, "llmfake-decisions/down"):    model.Unavailable,
		Decisions(nil, settings.Genkit{}, "llmfake-decisions/garbage"): model.BadOutput,
		Generative(nil, settings.Genkit{}, "llmfake/down"):             model.Unavailable,
		Generative(nil, settings.Genkit{}, "llmfake/denied"):           model.Auth,
		Generative(nil, settings.Genkit{}, "llmfake/bad-json"):         model.BadOutput,
	} {
		if _, err := m.Ask(t.Context(), question(false, "refund")); err == nil || model.Classify(err).Reason != want {
			t.Errorf("%s: got %v, want %s", m.Name(), err, want)
		}
	}
}
