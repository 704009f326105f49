package queuetest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// WantJSON checks that the JSON of v holds each of parts.
func WantJSON(t testing.TB, v any, parts ...string) {
	t.Helper()
	text, err := json.Marshal(v)
	testkit.Must(t, err)
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}
