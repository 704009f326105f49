package ai

import (
	"context"
	"fmt"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/stores"
)

func (r *aiRouter) stickyMode() string {
	if r.history == nil || !r.History.Sticky.Enabled {
		return "off"
	}
	return r.History.Sticky.Mode
}

// stickAlways takes every message for a follow-up, and reports whether it decided.
func (r *aiRouter) stickAlways(records []stores.CallRecord, d *decision.Detail) bool {
	target := r.history.Target(records)
	if target == nil {
		r.sticky["no_history"].Add(1)
		return false
	}
	r.follow(target, 1, "sticky always_last: it follows the last message of its key, or a correction", d)
	return true
}

// stickIfFollowUp asks the model whether the message is a follow-up, and reports whether it decided.
func (r *aiRouter) stickIfFollowUp(ctx context.Context, q model.Question, records []stores.CallRecord, d *decision.Detail) bool {
	target := r.history.Target(records)
	if target == nil || d.HistoryTurns == 0 {
		r.sticky["no_history"].Add(1)
		return false
	}
	// Half the time is left for the candidates, which decide if this question fails.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	q.FollowUp = true
	answer, err := r.chain.ask(ctx, &q, &d.ModelHops)
	if err == nil {
		d.Model, d.FollowUp = answer.Model, &answer.P[0]
	}
	threshold := r.History.Sticky.FollowUpThreshold
	if err != nil || answer.P[0] < threshold {
		r.sticky["new"].Add(1)
		return false
	}
	p := answer.P[0]
	r.follow(target, p, fmt.Sprintf("it follows up the last message of its key (p=%.2f, at least %.2f)", p, threshold), d)
	return true
}

func (r *aiRouter) follow(target []string, p float64, why string, d *decision.Detail) {
	r.sticky["follow_up"].Add(1)
	d.Sticky, d.Destinations, d.Confidence, d.Why = true, target, p, why
	for _, name := range target {
		d.Answers = append(d.Answers, stores.Answer{Candidate: name, P: p, Chosen: true})
	}
}
