package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// A PauseAnswer is the answer to a pause or a resume.
type PauseAnswer struct {
	Destination string `json:"destination"`
	Key         string `json:"key,omitempty"`
	// Paused is also true of a key whose whole destination is paused. WasPaused is not.
	Paused    bool `json:"paused"`
	WasPaused bool `json:"was_paused"`
	// Stored says that a pause outlasts a restart.
	Stored bool `json:"stored"`
	// For a key, Backlog counts the messages that wait on this replica, and InTable says that it has a row.
	Backlog *int `json:"backlog,omitempty"`
	InTable bool `json:"in_table,omitempty"`
	// For a whole destination, PausedKeys are those with a pause of their own.
	PausedKeys []string `json:"paused_keys,omitempty"`
}

func (p *pauses) addRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /v1/destinations", func(w http.ResponseWriter, _ *http.Request) {
		WriteJSON(w, p.host, http.StatusOK, map[string][]host.Backlog{"destinations": p.host.Control.Backlogs()})
	})
	mux.HandleFunc("POST /v1/destinations/{name}/pause", func(w http.ResponseWriter, r *http.Request) { p.set(w, r, true) })
	mux.HandleFunc("POST /v1/destinations/{name}/resume", func(w http.ResponseWriter, r *http.Request) { p.set(w, r, false) })
}

func (p *pauses) set(w http.ResponseWriter, r *http.Request, on bool) {
	h, query := p.host, r.URL.Query()
	pause := host.Pause{Destination: r.PathValue("name"), Key: query.Get("key")}
	if query.Has("key") && pause.Key == "" {
		writeError(w, h, http.StatusBadRequest, errors.New("key is empty; leave it out to act on the whole destination"))
		return
	}
	lookup, cancel := context.WithTimeout(r.Context(), pauseTimeout)
	defer cancel()
	key := h.Control.KeyState(lookup, pause)
	p.mu.Lock()
	defer p.mu.Unlock()
	wasPaused := slices.Contains(h.Control.Pauses(), pause)
	// A key whose row was removed may still have a pause or messages.
	if key.NoRow != nil && key.Messages == 0 && !wasPaused {
		writeError(w, h, http.StatusNotFound, fmt.Errorf("destination %q has no key %q: %w", pause.Destination, pause.Key, key.NoRow))
		return
	}
	switch err := h.Control.Pause(pause, on); {
	case errors.Is(err, host.ErrNoDestination):
		writeError(w, h, http.StatusNotFound, err)
		return
	case err != nil:
		writeError(w, h, http.StatusBadRequest, err)
		return
	}
	h.Log.Info("an operator has paused or resumed a destination", "destination", pause.Destination, "key", pause.Key, "paused", on)
	if h.PauseStore != nil {
		p.shared.put(pause, !on) // so that it is stored, even if another replica has just changed it
	}
	if err := p.settle(r.Context()); err != nil {
		writeError(w, h, http.StatusServiceUnavailable, fmt.Errorf("it holds for this replica, and will be stored when that works again: %w", err))
		return
	}
	answer := PauseAnswer{Destination: pause.Destination, Key: pause.Key, Paused: on, WasPaused: wasPaused, Stored: h.BufferPath != "" || h.PauseStore != nil}
	if pause.Key != "" {
		answer.Backlog, answer.InTable = &key.Messages, key.HasRow
	}
	answer.addOthers(h.Control.Pauses())
	WriteJSON(w, h, http.StatusOK, answer)
}

// addOthers notes the pauses that still hold back messages of a's destination or key.
func (a *PauseAnswer) addOthers(inForce []host.Pause) {
	for _, other := range inForce {
		switch {
		case other.Destination != a.Destination:
		case other.Key == "":
			a.Paused = true
		case a.Key == "":
			a.PausedKeys = append(a.PausedKeys, other.Key)
		}
	}
	slices.Sort(a.PausedKeys)
}
