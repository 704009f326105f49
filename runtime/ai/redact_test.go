package ai

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestRedactedValuesReachNoModel(t *testing.T) {
	var s settings.AI
	s.Input.Redact = []string{"$.card", "$.user.ssn", "$.pins[0]"}
	const refused = ""
	for body, want := range map[string]string{
		`{"card":4242,"text":"refund"}`:             `{"card":"[redacted]","text":"refund"}`,
		"\ufeff{\"card\":4242}":                     `{"card":"[redacted]"}`,
		`card=4242&text=refund`:                     `card=[redacted]&text=refund`,
		`c%61rd=4242&card=4242&text=100% sure`:      `c%61rd=[redacted]&card=[redacted]&text=100% sure`,
		`card[number]=4242&user%5Bssn%5D=4242&n=1`:  `card[number]=[redacted]&user%5Bssn%5D=[redacted]&n=1`,
		`user.ssn=4242&pins[]=4242&pins[1]=7&ssn=1`: `user.ssn=[redacted]&pins[]=[redacted]&pins[1]=7&ssn=1`,
		`payload=%7B%22card%22%3A4242%7D`:           `payload=%7B%22card%22%3A%22%5Bredacted%5D%22%7D`,
		`user={"ssn":4242}`:                         `user=%7B%22ssn%22%3A%22%5Bredacted%5D%22%7D`,

		`[URGENT] I want a refund`:            `[URGENT] I want a refund`,
		`[1] My card was charged, twice`:      `[1] My card was charged, twice`,
		`{name} please discard: the first`:    `{name} please discard: the first`,
		"Hi,\nmy card, which is new, failed.": "Hi,\nmy card, which is new, failed.",

		`{"card":4242`:                     refused,
		`{"a":1} {"card":4242}`:            refused,
		`[{"card":4242},`:                  refused,
		`{'card': 4242}`:                   refused,
		`<order><card>4242</card></order>`: refused,
		`<order card="4242"/>`:             refused,
		"text: refund\ncard:\n  no: 4242":  refused,
		`text=refund card=4242`:            refused,
		"text,card\nrefund,4242":           refused,
		"\x0a\x044242\x00":                 refused,
		"--b\r\nContent-Disposition: form-data; name=\"card\"\r\n\r\n4242\r\n--b--": refused,
	} {
		for _, state := range []settings.Template{{}, {Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil }}} {
			s.State = state
			v, err := newView(s)
			if err != nil {
				t.Fatal(err)
			}
			m := message.New([]byte(body))
			m.SetContentType("application/x-www-form-urlencoded")
			got, _, err := v.state(m)
			if got != want || (err != nil) != (want == refused) || strings.Contains(v.describe(m, state), "4242") {
				t.Errorf("%q: got %q, %v", body, got, err)
			}
		}
	}
}
