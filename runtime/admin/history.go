package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/history"
	"github.com/hikyakuc/hikyakuc/stores"
)

// patience bounds the wait for a store, and for the writes queued before a request.
const patience = 10 * time.Second

type historyAPI struct {
	host     *driver.Host
	registry *history.Registry
}

// History is a [Feature].
func History(h *driver.Host, mux *http.ServeMux) {
	a := historyAPI{h, history.Of(h.Relay)}
	mux.HandleFunc("POST /v1/feedback", a.feedback)
	mux.HandleFunc("GET /v1/decisions/{id...}", a.why)
	mux.HandleFunc("GET /v1/history", a.export)
	mux.HandleFunc("GET /v1/history/{route}/{key...}", a.show)
	mux.HandleFunc("DELETE /v1/history/{route}/{key...}", a.forget)
}

// names is a list that may be written as its one item.
type names []string

func (n *names) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	if json.Unmarshal(text, (*[]string)(n)) != nil {
		return errors.New(`"correct" must be the name of a destination, or a list of names`)
	}
	return nil
}

func (a historyAPI) feedback(w http.ResponseWriter, r *http.Request) {
	body := struct {
		MsgID   string `json:"msg_id"`
		Correct names  `json:"correct"`
		Note    string `json:"note"`
		Source  string `json:"source"`
	}{}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&body)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		err = errors.New("it must be a JSON object")
	} else if ok {
		err = fmt.Errorf("%q must be text", wrong.Field)
	}
	if err == nil && (body.MsgID == "" || len(body.Correct) == 0) {
		err = errors.New(`it needs "msg_id", and a destination or a list of them in "correct"`)
	}
	for _, name := range body.Correct {
		if err == nil && !a.host.Declared(name) {
			err = fmt.Errorf("there is no destination %q", name)
		}
	}
	if err != nil {
		writeError(w, a.host, http.StatusBadRequest, fmt.Errorf("bad feedback: %w", err))
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	fb := stores.Feedback{Correct: body.Correct, Note: body.Note, Source: cmp.Or(body.Source, "api"), At: time.Now().UTC()}
	rec, err := a.registry.Correct(ctx, body.MsgID, fb)
	if errors.Is(err, stores.ErrNotFound) {
		err = fmt.Errorf("%w: %q", err, body.MsgID)
	}
	a.answer(w, rec, err)
}

// An explanation is a record, with the words that counted most if a learned router decided.
type explanation struct {
	stores.CallRecord
	Words []string `json:"words,omitempty"`
}

func (a historyAPI) why(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	id := r.PathValue("id")
	records, err := a.registry.Find(ctx, id)
	if errors.Is(err, stores.ErrNotFound) {
		err = fmt.Errorf("%w: %q", err, id)
	}
	var all []explanation
	for _, rec := range records {
		all = append(all, explanation{rec, a.registry.Words(rec)})
	}
	a.answer(w, map[string][]explanation{"decisions": all}, err)
}

func (a historyAPI) show(w http.ResponseWriter, r *http.Request) {
	page, err := a.registry.Show(r.Context(), r.PathValue("route"), r.PathValue("key"))
	a.answer(w, page, err)
}

func (a historyAPI) forget(w http.ResponseWriter, r *http.Request) {
	// A caller that hangs up must not leave it half done.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), patience)
	defer cancel()
	route, key := r.PathValue("route"), r.PathValue("key")
	a.answer(w, map[string]string{"status": "forgotten", "route": route, "key": key}, a.registry.Forget(ctx, route, key))
}

func (a historyAPI) export(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	var since time.Time
	if text := query.Get("since"); text != "" {
		age, err := scalar.Duration(text)
		if err != nil {
			writeError(w, a.host, http.StatusBadRequest, fmt.Errorf("since %w", err))
			return
		}
		since = time.Now().Add(-age)
	}
	labeled, _ := scalar.Bool(query.Get("labeled"))
	w.Header().Set("Content-Type", "application/x-ndjson")
	err := a.registry.Export(r.Context(), query.Get("route"), since, func(rec stores.CallRecord) error {
		if labeled && rec.Feedback == nil {
			return nil
		}
		return writeLine(w, a.host, rec)
	})
	if errors.Is(err, history.ErrNoHistory) {
		a.answer(w, nil, err)
	} else if err != nil {
		_ = writeLine(w, a.host, map[string]string{"error": err.Error()}) // the caller may have left
	}
}

func (a historyAPI) answer(w http.ResponseWriter, body any, err error) {
	switch {
	case err == nil:
		WriteJSON(w, a.host, http.StatusOK, body)
	case errors.Is(err, history.ErrNoHistory) || errors.Is(err, stores.ErrNotFound):
		writeError(w, a.host, http.StatusNotFound, err)
	default:
		writeError(w, a.host, http.StatusServiceUnavailable, err)
	}
}
