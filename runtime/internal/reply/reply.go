// Package reply writes the admin API's answers, with secrets masked.
package reply

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// Line writes v as one line of JSON.
func Line(w io.Writer, h *host.Host, v any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(h.Masker.MaskJSON(text.Bytes()))
	return err
}

// JSON answers with v.
func JSON(w http.ResponseWriter, h *host.Host, code int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = Line(w, h, v) // the caller may have left
}

// Error answers with {"error": text}.
func Error(w http.ResponseWriter, h *host.Host, code int, err error) {
	JSON(w, h, code, map[string]string{"error": err.Error()})
}
