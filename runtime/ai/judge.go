package ai

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/stores"
)

// judge holds an answer to the thresholds. A probability that equals one passes it.
func (r *aiRouter) judge(a *model.Answer, d *decision.Detail) {
	d.Model, d.Reason, d.Destinations = a.Model, a.Reason, []string{}
	for i, c := range r.Settings.Candidates {
		d.Answers = append(d.Answers, stores.Answer{Candidate: c.Name, P: a.P[i]})
	}
	if r.Settings.Multi {
		r.judgeEach(d)
	} else {
		r.judgeChoice(a, d)
	}
	for _, answer := range d.Answers {
		if answer.Chosen {
			d.Destinations = append(d.Destinations, answer.Candidate)
		}
	}
	d.LowConfidence = len(d.Destinations) == 0
}

func (r *aiRouter) judgeChoice(a *model.Answer, d *decision.Detail) {
	winner, second := &d.Answers[a.Choice], 0.0
	for i, p := range a.P {
		if i != a.Choice {
			second = max(second, p)
		}
	}
	d.Confidence = winner.P
	winner.Margin = math.Round((winner.P-second)*1e9) / 1e9 // 0.6 - 0.4 must not fall short of 0.2
	switch s := &r.Settings; {
	case winner.P < s.MinConfidence:
		d.Why = fmt.Sprintf("%s leads with p=%.2f, below min_confidence %v", winner.Candidate, winner.P, s.MinConfidence)
	case !r.Generative && s.MinMargin > 0 && winner.Margin < s.MinMargin:
		d.Why = fmt.Sprintf("%s leads by %.2f, below min_margin %v", winner.Candidate, winner.Margin, s.MinMargin)
	case !r.Generative && s.MinConfidence > 0 && winner.Margin == 0:
		d.Why = fmt.Sprintf("%s ties with another candidate, at p=%.2f", winner.Candidate, winner.P)
	default:
		winner.Chosen = true
		d.Why = fmt.Sprintf("it leads by %.2f, with p=%.2f", winner.Margin, winner.P)
	}
}

func (r *aiRouter) judgeEach(d *decision.Detail) {
	least := r.Settings.MinConfidence
	d.Confidence = slices.MaxFunc(d.Answers, func(a, b stores.Answer) int { return cmp.Compare(a.P, b.P) }).P
	d.Why = fmt.Sprintf("no candidate reaches min_confidence %v", least)
	for i := range d.Answers {
		if a := &d.Answers[i]; a.P >= least {
			a.Chosen, d.Confidence = true, min(d.Confidence, a.P)
			d.Why = fmt.Sprintf("these candidates reach min_confidence %v", least)
		}
	}
}
