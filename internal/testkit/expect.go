package testkit

import (
	"encoding/json"
	"strings"
	"testing"
)

// WantJSON checks that the JSON of v holds each of parts.
func WantJSON(t testing.TB, v any, parts ...string) {
	t.Helper()
	text, err := json.Marshal(v)
	Must(t, err)
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}
