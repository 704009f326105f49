package admin

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// writeLine writes v as one line of JSON.
func writeLine(w io.Writer, h *host.Host, v any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(h.Masker.MaskJSON(text.Bytes()))
	return err
}

// WriteJSON answers with v, its secrets masked.
func WriteJSON(w http.ResponseWriter, h *host.Host, code int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = writeLine(w, h, v) // the caller may have left
}

// writeError answers with {"error": text}.
func writeError(w http.ResponseWriter, h *host.Host, code int, err error) {
	WriteJSON(w, h, code, map[string]string{"error": err.Error()})
}
