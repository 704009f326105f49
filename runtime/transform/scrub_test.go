package transform

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestScrub(t *testing.T) {
	step := Scrub("email", "card")
	for body, want := range map[string]string{
		`{"text": "jo@example.com, 192.0.2.1", "n": 4111111111111111}`: `{"text": "[email], 192.0.2.1", "n": "[card]"}`,
		"nothing private": "nothing private",
		"j\x00o\x00@\x00": `"[redacted]"`,
	} {
		sent, shown := message.New([]byte(body)), message.New([]byte(body))
		step.Hide(shown)
		if shown.BodyText() != want {
			t.Errorf("%q is shown as %s", body, shown.Body())
		}
		err := step.Apply(t.Context(), sent)
		if fails := want == `"[redacted]"`; fails != (err != nil) || !fails && sent.BodyText() != want {
			t.Errorf("%q is sent as %s, %v", body, sent.Body(), err)
		}
	}
}
