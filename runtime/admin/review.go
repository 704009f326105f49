package admin

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/history"
	"github.com/hikyakuc/hikyakuc/stores"
)

// reviewPage is how many unsure decisions one answer lists.
const reviewPage = 50

// Review is a [Feature] that lists the newest unsure decisions which nobody has corrected.
func Review(h *driver.Host, mux *http.ServeMux) {
	a := historyAPI{h, history.Of(h.Relay)}
	mux.HandleFunc("GET /v1/review", a.review)
}

func (a historyAPI) review(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	page := struct {
		Total     int                 `json:"total"`
		Decisions []stores.CallRecord `json:"decisions"`
	}{Decisions: []stores.CallRecord{}}
	err := a.registry.Export(ctx, "", time.Time{}, func(rec stores.CallRecord) error {
		if rec.Feedback != nil || !isUnsure(&rec) {
			return nil
		}
		page.Total++
		place, _ := slices.BinarySearchFunc(page.Decisions, rec.At, func(listed stores.CallRecord, at time.Time) int { return at.Compare(listed.At) })
		page.Decisions = slices.Insert(page.Decisions, place, rec)
		page.Decisions = page.Decisions[:min(len(page.Decisions), reviewPage)]
		return nil
	})
	a.answer(w, page, err)
}

// isUnsure reports whether a model weighed the candidates and chose none, so that
// on_low_confidence or a later router took the message.
func isUnsure(rec *stores.CallRecord) bool {
	if rec.Router == "ai" {
		return !rec.Sure && !rec.Sticky
	}
	return slices.ContainsFunc(rec.Passed, func(p stores.Pass) bool {
		chose := slices.ContainsFunc(p.Answers, func(a stores.Answer) bool { return a.Chosen })
		return p.Router == "ai" && len(p.Answers) > 0 && !chose
	})
}
