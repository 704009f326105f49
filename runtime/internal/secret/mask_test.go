package secret

import "testing"

func TestSecretCutShortByJQIsMasked(t *testing.T) {
	var m Masker
	m.Add("K", "MARKERabcdefghijklmnopqrstuvwxyz0123")
	for text, want := range map[string]string{
		`string ("MARKERabcdefghijklmnopqr ...")`: `string ("‹secret:K›")`,
		`object ({"a_long_key_name":"MARKE ...})`: `object ({"a_long_key_name":"‹secret:K›})`,
		"MARKER is another word":                  "MARKER is another word",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
