package journal

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
)

// A Resend is one that no delivery shows yet: it is not over, or it could not be made.
type Resend struct {
	// Status is queued, paused or failed. One that is under way counts as queued.
	Status string `json:"status"`
	// Destination is empty if the message goes through Route again, or with no Route, through all routes.
	Destination string `json:"destination,omitempty"`
	Route       string `json:"route,omitempty"`
	Key         string `json:"key,omitempty"`
	Part        string `json:"part,omitempty"`
	// At and Error are set if it has failed.
	At    time.Time `json:"at,omitzero"`
	Error string    `json:"error,omitempty"`
}

func readResends(s *session, seq int64) (all []Resend) {
	var destination, attempt string
	s.each(`SELECT destination, attempts FROM journal_deliveries WHERE seq = ? AND slot < ? ORDER BY 1`, []any{seq, firstRefusalSlot}, func() {
		var a event.Attempt
		s.fail(json.Unmarshal([]byte(attempt), &a))
		all = append(all, Resend{Status: "failed", Destination: destination, At: a.At, Error: a.Error})
	}, &destination, &attempt)

	// A resend to another destination has a delivery there once it has been tried, and that has its key.
	var r Resend
	var target string
	s.each(`SELECT r.target, coalesce(l.route, ''), coalesce(l.destination, ''), coalesce(d.part, ''),
		coalesce(CASE WHEN r.target = '' THEN l.customer ELSE (SELECT max(x.customer) FROM journal_deliveries x WHERE x.seq = r.seq AND x.destination = r.target) END, '')
		FROM journal_resends r LEFT JOIN journal_letters l ON l.seq = r.seq AND l.slot = r.slot LEFT JOIN journal_deliveries d ON d.seq = l.seq AND d.slot = l.slot
		WHERE r.seq = ? ORDER BY 1, 2, 3, 4 LIMIT ?`, []any{seq, maxDeliveries}, func() {
		r.Status, r.Destination = "queued", cmp.Or(target, r.Destination)
		all = append(all, r)
	}, &target, &r.Route, &r.Destination, &r.Part, &r.Key)
	return all
}

// notePauses marks the deliveries and resends that a pause holds back.
func (e *Event) notePauses(s *session) {
	pausedBy := func(destination, key string) string {
		var customer string
		switch {
		case !s.row(`SELECT customer FROM journal_pauses WHERE destination = ? AND customer IN ('', ?) ORDER BY 1 DESC LIMIT 1`, []any{destination, key}, &customer):
			return ""
		case customer == "":
			return "destination"
		}
		return "key"
	}
	for i, d := range e.Deliveries {
		if !d.isOver {
			e.Deliveries[i].PausedBy = pausedBy(d.Destination, d.Key)
		}
	}
	for i, r := range e.Resends {
		if r.Status == "queued" && pausedBy(r.Destination, r.Key) != "" {
			e.Resends[i].Status = "paused"
		}
	}
}
