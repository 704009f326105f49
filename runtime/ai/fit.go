package ai

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/history"
	"github.com/hikyakuc/hikyakuc/stores"
)

const historyNote = "The turns are the past messages of one key and where each was routed, oldest first. Route the last message."

// leastPast is the least of a past message that is worth showing.
const leastPast = 64

func isCorrected(rec stores.CallRecord) bool { return rec.Feedback != nil }

// turns returns what the model is sent for records and the present state.
func (v *view) turns(records []stores.CallRecord, state string) (system string, turns []decision.Turn) {
	turns = append(history.Turns(records), decision.Turn{Role: "user", Content: state})
	size := 0
	for _, t := range turns {
		size += len(t.Content)
	}
	if size > v.maxBytes {
		turns = v.fit(records, turns)
	}
	system = strings.TrimSpace(v.settings.Instructions)
	if len(turns) > 1 {
		system = strings.TrimSpace(system + "\n" + historyNote)
	}
	return system, turns
}

// fit brings turns within the byte cap. Past messages are shortened, the longest
// first, and then the oldest calls go. The present message gives way only to the
// calls that matter most, and to at most half of the cap.
func (v *view) fit(records []stores.CallRecord, turns []decision.Turn) []decision.Turn {
	state := turns[len(turns)-1].Content
	kept, used := make([]bool, len(records)), 0
	keep := func(i, room int) bool {
		least := min(len(turns[2*i].Content), leastPast) + len(turns[2*i+1].Content)
		if !kept[i] && used+least <= room {
			kept[i], used = true, used+least
		}
		return kept[i]
	}
	room := max(v.maxBytes-len(state), v.maxBytes/2)
	if len(records) > 0 && (v.asksFollowUp || len(state) > v.maxBytes) {
		keep(len(records)-1, room)
	}
	for i, rec := range slices.Backward(records) {
		if isCorrected(rec) {
			keep(i, room)
		}
	}
	state = history.Shorten(state, v.maxBytes-used)
	room = v.maxBytes - len(state)
	for i := range slices.Backward(records) {
		if !keep(i, room) {
			break
		}
	}

	var fitted []decision.Turn
	var sizes []int
	for i := range records {
		if kept[i] {
			fitted = append(fitted, turns[2*i], turns[2*i+1])
			sizes = append(sizes, len(turns[2*i].Content))
			room -= len(turns[2*i+1].Content)
		}
	}
	share := history.FairShare(sizes, room)
	for i := 0; i < len(fitted); i += 2 {
		fitted[i].Content = history.Shorten(fitted[i].Content, share)
	}
	return append(fitted, decision.Turn{Role: "user", Content: state})
}
