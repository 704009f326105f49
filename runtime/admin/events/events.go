// Package events serves the journal on the admin API.
package events

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/hikyakuc/hikyakuc/runtime/admin"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
)

const (
	defaultLimit = 50
	maxLimit     = 1000 // also of ids
)

type api struct {
	host    *driver.Host
	journal *journal.Journal
}

// Serve is an [admin.Feature].
func Serve(h *driver.Host, mux *http.ServeMux) {
	a := api{h, journal.Of(h.Relay)}
	mux.HandleFunc("GET /v1/events", a.handle(a.list))
	mux.HandleFunc("GET /v1/events/{id...}", a.handle(a.show))
	mux.HandleFunc("POST /v1/events/resend", a.handle(a.resend))
	mux.HandleFunc("POST /v1/events/discard", a.handle(a.discard))
	mux.HandleFunc("GET /v1/dead-letters", a.handle(a.deadLetters))
}

// A badRequest is the caller's fault.
type badRequest struct{ error }

func (a api) handle(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
		w.Header().Set("Cache-Control", "no-store")
		body, err := answer(r)
		code := http.StatusOK
		_, isMistyped := errors.AsType[*journal.NameError](err)
		if _, bad := errors.AsType[badRequest](err); bad || isMistyped {
			code = http.StatusBadRequest
		} else if errors.Is(err, journal.ErrNotFound) {
			code = http.StatusNotFound
		} else if err != nil {
			code, err = http.StatusServiceUnavailable, fmt.Errorf("the journal cannot be used: %w", err)
		}
		if err != nil {
			body = map[string]string{"error": err.Error()}
		}
		admin.WriteJSON(w, a.host, code, body)
	}
}

func (a api) list(r *http.Request) (any, error) {
	query, parameters := r.URL.Query(), map[string]string{}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || limit < 1 || limit > maxLimit {
		return nil, badRequest{fmt.Errorf("limit must be a number from 1 to %d", maxLimit)}
	}
	cursor, err := strconv.ParseInt(cmp.Or(query.Get("cursor"), "0"), 10, 64)
	if err != nil {
		return nil, badRequest{errors.New("cursor must be that of an earlier page")}
	}
	for name := range query {
		if name != "limit" && name != "cursor" {
			parameters[name] = query.Get(name)
		}
	}
	filter, err := parseFilter(parameters)
	if err != nil {
		return nil, badRequest{err}
	}
	if err := a.journal.CheckNames(r.Context(), filter); err != nil {
		return nil, err
	}
	return a.journal.List(r.Context(), filter, cursor, limit)
}

func (a api) show(r *http.Request) (any, error) {
	return a.journal.Show(r.Context(), r.PathValue("id"))
}

func (a api) deadLetters(r *http.Request) (any, error) {
	groups, err := a.journal.DeadLetters(r.Context())
	return map[string][]journal.Group{"groups": groups}, err
}

// A selection is the part of a request that says which entries it is for.
type selection struct {
	IDs    []string       `json:"ids"`
	Filter map[string]any `json:"filter"`
	DryRun bool           `json:"dry_run"`
}

// read decodes a request into body, which embeds s.
func (s *selection) read(from io.Reader, body any) (journal.Filter, error) {
	decoder := json.NewDecoder(from)
	decoder.DisallowUnknownFields() // a misspelt key could widen the request
	if err := decoder.Decode(body); err != nil {
		return journal.Filter{}, fmt.Errorf("the body is not the JSON object that this route takes: %w", err)
	}
	if len(s.IDs) == 0 && (s.Filter == nil || s.IDs != nil) || len(s.IDs) > maxLimit {
		return journal.Filter{}, fmt.Errorf(`the body needs "ids", with 1 to %d of them, or "filter"`, maxLimit)
	}
	parameters := map[string]string{}
	for name, v := range s.Filter {
		if v == "" { // as from a variable that is not set
			return journal.Filter{}, fmt.Errorf("%s is empty; leave it out to match any", name)
		}
		switch v.(type) {
		case string, bool:
			parameters[name] = fmt.Sprint(v)
		default:
			return journal.Filter{}, fmt.Errorf("%s must be text", name)
		}
	}
	filter, err := parseFilter(parameters)
	filter.IDs = s.IDs
	return filter, err
}

// A tally is the part of an answer that says what a selection has found.
type tally struct {
	Matched int64 `json:"matched"`
	// UnknownIDs are those of the selection that no entry has.
	UnknownIDs []string `json:"unknown_ids,omitempty"`
}

// check refuses a filter with a mistyped name, and finds its mistyped ids.
func (a api) check(ctx context.Context, f journal.Filter) (t tally, err error) {
	if err = a.journal.CheckNames(ctx, f); err == nil {
		t.UnknownIDs, err = a.journal.UnknownIDs(ctx, f.IDs)
	}
	return t, err
}

func (a api) resend(r *http.Request) (any, error) {
	var body struct {
		selection
		To      string `json:"to"`
		Reroute bool   `json:"reroute"`
	}
	filter, err := body.read(r.Body, &body)
	switch {
	case err != nil:
		return nil, badRequest{err}
	case body.To != "" && body.Reroute:
		return nil, badRequest{errors.New(`give "to" or "reroute", not both`)}
	case body.To != "" && !a.host.Declared(body.To):
		return nil, badRequest{fmt.Errorf("there is no destination %q", body.To)}
	}
	var answer struct {
		tally
		Queued int64 `json:"queued"`
	}
	if answer.tally, err = a.check(r.Context(), filter); err != nil {
		return nil, err
	}
	answer.Matched, answer.Queued, err = a.journal.Resend(r.Context(), journal.ResendRequest{Filter: filter, To: body.To, Reroute: body.Reroute, DryRun: body.DryRun})
	if answer.Queued > 0 {
		a.host.Log.Info("resends queued", "count", answer.Queued)
	}
	return answer, err
}

func (a api) discard(r *http.Request) (any, error) {
	var body struct {
		selection
		Erase bool `json:"erase"`
	}
	filter, err := body.read(r.Body, &body)
	if err != nil {
		return nil, badRequest{err}
	}
	discard := a.journal.Discard
	if body.Erase {
		discard = a.journal.Erase
	}
	var answer struct {
		tally
		Discarded int64 `json:"discarded"`
	}
	if answer.tally, err = a.check(r.Context(), filter); err != nil {
		return nil, err
	}
	answer.Matched, err = discard(r.Context(), filter, body.DryRun)
	if !body.DryRun {
		answer.Discarded = answer.Matched
		a.host.Log.Info("events discarded", "count", answer.Discarded, "erased", body.Erase)
	}
	return answer, err
}
