package admin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/dlq"
)

// maxReplayBytes bounds a request, which is read whole so that no client has to read while it writes.
const maxReplayBytes = 64 << 20

// replay answers one result for each line, in order.
func (o operator) replay(w http.ResponseWriter, r *http.Request) {
	to := r.URL.Query().Get("to")
	if to != "" && !o.host.Declared(to) {
		writeError(w, o.host, http.StatusBadRequest, fmt.Errorf("there is no destination %q", to))
		return
	}
	conn := http.NewResponseController(w)
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute)) // if it is closed, the read says so
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxReplayBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		writeError(w, o.host, http.StatusRequestEntityTooLarge, errors.New("one request takes at most 64MiB of dead letters"))
		return
	} else if err != nil {
		writeError(w, o.host, http.StatusBadRequest, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	for letter, err := range dlq.Read(bytes.NewReader(body)) {
		if conn.Flush() != nil || r.Context().Err() != nil {
			return
		}
		result := dlq.Result{Line: letter.Line, Status: dlq.Invalid}
		if err != nil {
			result.Error = err.Error()
		} else {
			result = ReplayOne(r.Context(), o.host.Control, letter, to)
			o.host.Log.Info("dead letter replayed", "id", result.ID, "status", result.Status)
		}
		_ = writeLine(w, o.host, result) // the caller may have left
	}
}
