package admin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// operations adds the routes that every relay has.
func operations(h *driver.Host, mux *http.ServeMux) {
	o := operator{h}
	mux.HandleFunc("POST /reload", o.reload)
	mux.HandleFunc("GET /debug/state", o.state)
	mux.HandleFunc("GET /v1/tail", o.tail)
	mux.HandleFunc("POST /v1/dlq/replay", o.replay)
}

type operator struct{ host *driver.Host }

func (o operator) reload(w http.ResponseWriter, _ *http.Request) {
	switch err := o.host.Control.Reload(); {
	case err == nil:
		WriteJSON(w, o.host, http.StatusOK, map[string]string{"status": "reloaded"})
	case errors.Is(err, host.ErrNotReloaded):
		writeError(w, o.host, http.StatusUnprocessableEntity, err)
	default:
		writeError(w, o.host, http.StatusNotImplemented, err)
	}
}

func (o operator) state(w http.ResponseWriter, _ *http.Request) {
	state := o.host.State()
	WriteJSON(w, o.host, http.StatusOK, struct {
		host.State
		ListenersUp bool `json:"listeners_up"`
	}{state, state.ListenersUp})
}

// ShowSpec serves lines of YAML as /debug/config.
func ShowSpec(lines []string) Feature {
	return func(h *driver.Host, mux *http.ServeMux) {
		mux.HandleFunc("GET /debug/config", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/yaml")
			fmt.Fprintln(w, h.Masker.Mask(strings.Join(lines, "\n")))
		})
	}
}
