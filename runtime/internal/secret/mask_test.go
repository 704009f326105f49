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

func TestJSONIsMaskedHoweverItIsEscaped(t *testing.T) {
	var m Masker
	m.Add("K", `a&"b`)
	for text, want := range map[string]string{
		`{"z":"a\u0026\"b","a&\"b":1.0}`: `{"z":"‹secret:K›","‹secret:K›":1.0}`,
		`["got \"a&\\\"b\""]`:            `["got \"‹secret:K›\""]`,
		`{"z":"\u0041\\","a":""}`:        `{"z":"\u0041\\","a":""}`,
	} {
		if got := string(m.MaskJSON([]byte(text))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
