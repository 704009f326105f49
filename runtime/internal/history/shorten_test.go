package history

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestShortenKeepsTheTextAndValidJSON(t *testing.T) {
	const text = `"text":"my invoice is wrong"`
	var members strings.Builder
	for i := range 500 {
		fmt.Fprintf(&members, `"k%d":%d,`, i, i)
	}
	for name, rest := range map[string]string{
		"a long string":  `"metadata":"` + strings.Repeat("é x", 900) + `",`,
		"escapes":        `"metadata":"` + strings.Repeat(`\u0001\"`, 900) + `",`,
		"a long array":   `"metadata":[` + strings.Repeat("1,", 2000) + `1],`,
		"a large object": `"metadata":{` + members.String() + `"z":1},`,
		"many members":   members.String(),
		"a long number":  `"metadata":` + strings.Repeat("7", 2000) + `,`,
		"a long key":     `"` + strings.Repeat("k", 2000) + `":1,`,
		"deep nesting":   `"metadata":` + strings.Repeat("[", 400) + strings.Repeat("]", 400) + `,`,
	} {
		for _, heading := range []string{"", "X-Shop: [eu]\n\n", "Ticket: "} {
			for limit := range 400 {
				got := Shorten(heading+"{"+rest+text+"}", limit)
				whole := json.Valid([]byte(strings.TrimPrefix(got, heading))) && strings.Contains(got, text)
				if len(got) > limit || !utf8.ValidString(got) || limit >= 120 && !whole {
					t.Fatalf("%s within %d: %s", name, limit, got)
				}
			}
		}
	}
}
