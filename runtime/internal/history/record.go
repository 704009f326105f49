package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

// The outcomes of a record.
const (
	delivered     = "delivered"
	fellBack      = "fallback"
	held          = "held"
	filtered      = "filtered"
	failed        = "failed"
	deadLettered  = "dlq"
	lowConfidence = "low_confidence"
)

const (
	// maxSummary cuts the summary of a router that has no byte cap of its own.
	maxSummary = 8 << 10
	maxWhy     = 400
	// maxPassAnswers is how many candidates are kept of a router that passed.
	maxPassAnswers = 5
)

// Begin is part of [decision.Recorder].
func (h *History) Begin(m *message.Message, at time.Time, steps []decision.Step) func([]decision.Delivery) {
	key := h.key(m)
	if key == "" || slices.ContainsFunc(h.above(), func(e *History) bool { return e.store == h.store && e.key(m) == key }) {
		return nil
	}
	last := steps[len(steps)-1]
	rec := stores.CallRecord{
		Version: stores.RecordVersion, MsgID: strings.Clone(m.ID()), At: at.UTC(), Route: h.host.Name, Key: strings.Clone(key),
		Decision: []stores.Answer{}, DeliveredTo: []string{}, Router: last.Router, To: last.To, Why: h.why(last),
	}
	var own *decision.Detail
	var cacheKeys []string
	for _, s := range steps {
		if s.Detail != nil && s.Detail.Owner == h {
			own = s.Detail
		}
		if s.Detail != nil && s.Detail.CacheKey != "" {
			cacheKeys = append(cacheKeys, s.Detail.CacheKey)
		}
	}
	for _, s := range steps[:len(steps)-1] {
		rec.Passed = append(rec.Passed, stores.Pass{Router: s.Router, Why: h.why(s), Answers: likeliest(s.Detail)})
	}
	rec.CacheKey = strings.Join(cacheKeys, cacheKeySeparator)
	rec.State = h.host.Masker.Mask(h.state(m, own))
	unsure := false
	if d := last.Detail; d != nil {
		rec.Model, rec.Sticky, unsure = d.Model, d.Sticky, d.LowConfidence
		rec.Sure = last.Router == "ai" && !d.Sticky && !unsure
		if d.Answers != nil {
			rec.Decision = d.Answers
		}
	}
	isChoice := !unsure && !last.CatchAll
	return func(deliveries []decision.Delivery) {
		rec.Outcome = outcomeOf(deliveries, unsure)
		if isChoice && rec.Outcome != deadLettered {
			rec.Follow = reached(rec.To, deliveries)
		}
		h.conclude(&rec, deliveries)
		if !h.writer.enqueue(h, rec) {
			_ = h.route.uncache(context.Background(), rec) // with no record, forget could not find it
		}
	}
}

func (h *History) why(s decision.Step) string { return cutText(h.host.Masker.Mask(s.Why), maxWhy) }

// likeliest returns the first few of d's answers, by probability.
func likeliest(d *decision.Detail) []stores.Answer {
	if d == nil {
		return nil
	}
	sorted := slices.SortedStableFunc(slices.Values(d.Answers), func(a, b stores.Answer) int { return cmp.Compare(b.P, a.P) })
	return slices.Clone(sorted[:min(len(sorted), maxPassAnswers)])
}

func isTaken(d decision.Delivery) bool { return d.ServedBy != "" && !d.Filtered }

func outcomeOf(deliveries []decision.Delivery, unsure bool) string {
	some := func(holds func(decision.Delivery) bool) bool { return slices.ContainsFunc(deliveries, holds) }
	switch taken := some(isTaken); {
	case some(func(d decision.Delivery) bool { return d.DeadLettered }):
		return deadLettered
	case !taken && some(func(d decision.Delivery) bool { return d.ServedBy == "" }):
		return failed
	case !taken:
		return filtered
	case unsure:
		return lowConfidence
	case some(func(d decision.Delivery) bool { return isTaken(d) && d.ServedBy != d.Destination }):
		return fellBack
	case some(func(d decision.Delivery) bool { return d.Held }):
		return held
	}
	return delivered
}

// reached returns picked without the destinations that did not take the message, and
// nil if none did. A shadow destination has no delivery here, and goes with the rest.
func reached(picked []string, deliveries []decision.Delivery) []string {
	if !slices.ContainsFunc(deliveries, isTaken) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(picked), func(name string) bool {
		return slices.ContainsFunc(deliveries, func(d decision.Delivery) bool { return d.Destination == name && !isTaken(d) })
	})
}

func (h *History) state(m *message.Message, own *decision.Detail) string {
	record := h.Settings.Record
	switch views := h.route.views(); {
	case record.State == "summary" && h.View != nil:
		return h.View.Describe(m, record.Summary)
	case record.State == "summary" && views != nil:
		return views[0].Describe(m, record.Summary) // what the route hides from its model stays out of records
	case record.State == "summary":
		summary, _ := record.Summary.Render(m) // a failure leaves the record without one
		return Shorten(summary, maxSummary)
	case record.State == "none" || h.View == nil:
		return ""
	case own != nil && own.State != "":
		return own.State
	}
	return h.View.Describe(m, settings.Template{})
}

// conclude adds to rec who took its message, and a receiver's correction.
func (h *History) conclude(rec *stores.CallRecord, deliveries []decision.Delivery) {
	for _, d := range deliveries {
		if isTaken(d) && !slices.Contains(rec.DeliveredTo, d.ServedBy) {
			rec.DeliveredTo = append(rec.DeliveredTo, d.ServedBy)
		}
		if correct := h.declared(d.Reroute); correct != nil && rec.Feedback == nil {
			rec.Feedback = &stores.Feedback{Correct: correct, Source: "destination", At: time.Now().UTC()}
		}
	}
	if rec.Feedback != nil {
		h.corrections.Add(1)
		_ = h.route.uncache(context.Background(), *rec) // if the cache is down, nobody reads it either
	}
}
