package send

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func TestHideRow(t *testing.T) {
	row, _ := value.Parse(`{"tenant":"acme","url":"https://example.com/hooks/pathtoken12345?key=query%2Btoken12345","secret":"whsec_0123456789"}`)
	for answer, want := range map[string]string{
		"acme has no hooks": "acme has no hooks",
		"https://example.com/hooks/pathtoken12345?key=query%2Btoken12345": "[row.url]",
		"Cannot POST /hooks/pathtoken12345":                               "Cannot POST [row.url]",
		`{"path":"\/hooks\/pathtoken12345"}`:                              `{"path":"\/hooks\/[row.url]"}`,
		"bad key query+token12345":                                        "bad key [row.url]",
		"expected whsec_0123456789":                                       "expected [row.secret]",
	} {
		if got := hideRow(answer, row); got != want {
			t.Errorf("%s: got %s, want %s", answer, got, want)
		}
	}
}
