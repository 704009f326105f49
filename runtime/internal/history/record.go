package history

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

// The outcomes of a record.
const (
	delivered     = "delivered"
	fellBack      = "fallback"
	deadLettered  = "dlq"
	lowConfidence = "low_confidence"
)

// maxSummary cuts the summary of a router that has no byte cap of its own.
const maxSummary = 8 << 10

// Begin makes h a [decision.Recorder].
func (h *History) Begin(m *message.Message, at time.Time, asked []*decision.Detail, served bool) func([]decision.Delivery) {
	key := h.key(m)
	if key == "" || slices.ContainsFunc(h.above(), func(e *History) bool { return !e.ReadOnly && e.store == h.store && e.key(m) == key }) {
		return nil
	}
	rec := stores.CallRecord{
		Version: stores.RecordVersion, MsgID: strings.Clone(m.ID()), At: at.UTC(), Route: h.host.Name, Key: strings.Clone(key),
		Decision: []stores.Answer{}, DeliveredTo: []string{}, Outcome: delivered,
	}
	var own *decision.Detail
	var cacheKeys []string
	for _, d := range asked {
		if d.Owner == h {
			own = d
		}
		if d.CacheKey != "" {
			cacheKeys = append(cacheKeys, d.CacheKey)
		}
	}
	rec.CacheKey = strings.Join(cacheKeys, cacheKeySeparator)
	rec.State = h.host.Masker.Mask(h.state(m, own))
	if served && asked[len(asked)-1].Answers != nil {
		d := asked[len(asked)-1]
		if rec.Decision, rec.Model = d.Answers, d.Model; d.LowConfidence {
			rec.Outcome = lowConfidence
		}
	}
	return func(deliveries []decision.Delivery) {
		h.conclude(&rec, deliveries)
		if !h.writer.enqueue(h, rec) {
			_ = h.route.uncache(context.Background(), rec) // with no record, forget could not find it
		}
	}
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
		return Cut(summary, maxSummary)
	case record.State == "none" || h.View == nil:
		return ""
	case own != nil && own.State != "":
		return own.State
	}
	return h.View.Describe(m, settings.Template{})
}

// conclude adds to rec what became of its message.
func (h *History) conclude(rec *stores.CallRecord, deliveries []decision.Delivery) {
	for _, d := range deliveries {
		switch {
		case d.ServedBy == "" && d.Required:
			rec.Outcome = deadLettered
		case d.ServedBy != "" && d.ServedBy != d.Destination && rec.Outcome == delivered:
			rec.Outcome = fellBack
		}
		if d.ServedBy != "" && !d.Filtered && !slices.Contains(rec.DeliveredTo, d.ServedBy) {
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

// Turns returns the two turns of each record: the message, and what was done with it.
func Turns(records []stores.CallRecord) []decision.Turn {
	turns := make([]decision.Turn, 0, 2*len(records)+1)
	for i := range records {
		state := records[i].State
		if state == "" {
			state = "(message not kept)"
		}
		turns = append(turns, decision.Turn{Role: "user", Content: state}, decision.Turn{Role: "model", Content: verdict(&records[i])})
	}
	return turns
}

func verdict(rec *stores.CallRecord) string {
	var where []string
	for _, a := range rec.Decision {
		if a.Chosen {
			where = append(where, a.Candidate+" (p="+strconv.FormatFloat(a.P, 'f', 2, 64)+")")
		}
	}
	if where == nil {
		where = rec.DeliveredTo
	}
	if len(where) == 0 {
		where = []string{"(nowhere)"}
	}
	text := "routed to " + strings.Join(where, ", ") + ", outcome: " + rec.Outcome
	if rec.Feedback != nil {
		text += ", correct destination: " + strings.Join(rec.Feedback.Correct, ", ")
	}
	return text
}

// Cut returns at most limit bytes of text, in whole characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return strings.Clone(text[:limit])
}
