package history

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/stores"
)

// SetCatchAll is part of [decision.Recorder].
func (h *History) SetCatchAll(to []string) { h.catchAll = to }

// Target returns where a follow-up to the newest of records should go, if anywhere.
// That is the newest correction from the last real choice on, since the follow-ups
// of a misrouted message were misrouted too. Otherwise it is where the newest went.
func (h *History) Target(records []stores.CallRecord) []string {
	if len(records) == 0 {
		return nil
	}
	for i := len(records) - 1; i >= 0; i-- {
		rec := &records[i]
		if rec.Feedback != nil {
			return h.declared(rec.Feedback.Correct) // the record may be older than the spec
		}
		if !isFollowUp(rec) && len(h.follow(rec)) > 0 {
			break
		}
	}
	return h.declared(h.follow(&records[len(records)-1]))
}

// isFollowUp reports whether rec's message went after the one before it. A record
// that names no router shows that only by having answers and no model.
func isFollowUp(rec *stores.CallRecord) bool {
	return rec.Sticky || rec.Router == "" && rec.Model == "" && len(rec.Decision) > 0
}

// follow returns rec.Follow, and infers it for a record that names no router.
func (h *History) follow(rec *stores.CallRecord) []string {
	if rec.Router != "" {
		return rec.Follow
	}
	if rec.Outcome != delivered && rec.Outcome != fellBack || len(rec.DeliveredTo) == 0 {
		return nil
	}
	var names []string
	for _, a := range rec.Decision {
		if a.Chosen {
			names = append(names, a.Candidate)
		}
	}
	if names == nil {
		names = rec.DeliveredTo
	}
	if rec.Model == "" && slices.Equal(names, h.catchAll) {
		return nil
	}
	return names
}
