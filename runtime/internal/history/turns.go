package history

import (
	"cmp"
	"strconv"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/stores"
)

// Turns returns the two turns of each record: the message, and what was done with it.
func Turns(records []stores.CallRecord) []decision.Turn {
	turns := make([]decision.Turn, 0, 2*len(records)+1)
	for i := range records {
		state := cmp.Or(records[i].State, "(message not kept)")
		turns = append(turns, decision.Turn{Role: "user", Content: state}, decision.Turn{Role: "model", Content: verdict(&records[i])})
	}
	return turns
}

func verdict(rec *stores.CallRecord) string {
	const opening = "routed to "
	text := append(make([]byte, 0, 128), opening...)
	for _, a := range rec.Decision {
		if !a.Chosen {
			continue
		}
		if len(text) > len(opening) {
			text = append(text, ", "...)
		}
		text = append(append(text, a.Candidate...), " (p="...)
		text = append(strconv.AppendFloat(text, a.P, 'f', 2, 64), ')')
	}
	switch {
	case len(text) > len(opening):
	case len(rec.DeliveredTo) > 0:
		text = appendNames(text, rec.DeliveredTo)
	default:
		text = append(text, "(nowhere)"...)
	}
	text = append(append(text, ", outcome: "...), rec.Outcome...)
	if rec.Feedback != nil {
		text = appendNames(append(text, ", correct destination: "...), rec.Feedback.Correct)
	}
	return string(text)
}

func appendNames(text []byte, names []string) []byte {
	for i, name := range names {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = append(text, name...)
	}
	return text
}
