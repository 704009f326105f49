package scrub

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

var all = New("email", "phone", "card", "iban", "ip")

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"Write to jo.o'neil+x@mail.example.co.uk.":       "Write to [email].",
		"<josé@bücher.example>, 'b@example.com'":         "<[email]>, '[email]'",
		"連絡はtaro@example.jpまで、電話は090-1234-5678です":        "連絡は[email]まで、電話は[phone]です",
		"https://example.com/?u=jo%40example.com&x=1":    "https://example.com/?u=[email]&x=1",
		"4111 1111 1111 1111 12/28 123":                  "[card] 12/28 123",
		"no. 12 5555-5555-5555-4444, 3782 822463 10005.": "no. 12 [card], [card].",
		"4111\u00a01111\u00a01111\u00a01111":             "[card]",
		"4111111111111111 4242424242424242":              "[card] [card]",
		`{"cut":"a\n4111111111111111`:                    `{"cut":"a\n[card]`,
		"DE89 3704 0044 0532 0130 00 is mine":            "[iban] is mine",
		"gb82west12345698765432, NO9386011117947":        "[iban], [iban]",
		"from 203.0.113.7:8080 and [2001:db8::1]:443.":   "from [ip]:8080 and [[ip]]:443.",
		"http://192.0.2.1/x ::ffff:192.0.2.1 192.0.2.9.": "http://[ip]/x [ip] [ip].",
		"+1 (415) 555-0132 or +442079460958.":            "[phone] or [phone].",
		"(415) 555-0132, 415.555.0132, 1-800-555-0199":   "[phone], [phone], [phone]",
		"(020 7946 0958) or 06 12 34 56 78":              "([phone]) or [phone]",
		"+49 (0)30 901820, 0044 20 7946 0958":            "[phone], [phone]",
		"call me at 4155550132":                          "call me at [phone]",
		"my phone number is 555-0132":                    "my phone number is [phone]",
		"電話は０９０－１２３４－５６７８です！":                            "電話は[phone]です！",
		"Ａ：４１１１１１１１１１１１１１１１、ｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐ\xff": "Ａ：[card]、[email]\xff",
		"電話番号は09012345678です、手机13812345678":       "電話番号は[phone]です、手机[phone]",
		"my number is 07911123456":  "my number is [phone]",
		"415-555-0132 415-555-0133": "[phone] [phone]",
	} {
		if got := all.Text(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"order 1234567890, #4155550132, 112-1234567-1234567, order number 415-555-0132, INV-020-7946-0958",
		"2026-01-31 10:30:00 +0100, 01.02.2026 10:30, 01-02-2026 11, call on 2026-01-31, 09:00-17:00",
		"1,234,567.89 or +1234567.89 or 1 000 000 000 or 0.4111111111111111 or 0.0123456789",
		"version 1.2.3.4, v10.0.0.1, 1.2.3.4.5, 10.0.19045.1, Chrome/120.0.0.0, react@18.2.0, 1.2.3+20260101",
		"4111 1111 1111 1112, DE89 3704 0044 0532 0130 01, 1767225600006, 20261231082420",
		"550e8400-e29b-41d4-a716-446655440000, 00:1a:2b:3c:4d:5e, std::vector, a[::2], @jo, 02134-1234",
		"I tried to call about order 12345678", "",
	} {
		if got := all.Text(text); got != text {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
}

func TestOnlyTheKindsAskedFor(t *testing.T) {
	const text = "a@example.com 192.0.2.1 4111 1111 1111 1111"
	if got := New("ip", "phone").Text(text); got != "a@example.com [ip] 4111 1111 1111 1111" {
		t.Error(got)
	}
	if got := New().Body(text); got != text {
		t.Error(got)
	}
}

func TestBody(t *testing.T) {
	for body, want := range map[string]string{
		`{ "b": "hi\njo\u0040example.com \"x\"", "a": "\u00e9" }`:      `{ "b": "hi\n[email] \"x\"", "a": "\u00e9" }`,
		`[4111111111111111,-4111111111111111,4111111111111111e2]`:      `["[card]",-4111111111111111,4111111111111111e2]`,
		`{"homePhone":4155550132,"id":4155550132,"version":"1.2.3.4"}`: `{"homePhone":"[phone]","id":4155550132,"version":"1.2.3.4"}`,
		`{"jo@example.com":"{\"n\":4111111111111111}"}`:                `{"[email]":"{\"n\":\"[card]\"}"}`,
		"{\"n\":4111111111111111}\n{\"n\":1}\n":                        "{\"n\":\"[card]\"}\n{\"n\":1}\n",
		"From=%2B14155550132&Body=card+4111+1111+1111+1111&x=%7e":      "From=%5Bphone%5D&Body=card+%5Bcard%5D&x=%7e",
		"to=+14155550132&bad=%zz,jo@example.com":                       "to=[phone]&bad=%zz,[email]",
		"[urgent] 4111111111111111":                                    "[urgent] [card]",
	} {
		if got := all.Body(body); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	parts := []string{"4111111111111111", "a@example.com", "+1415", "555", "0", " ", "\n", `"`, `\`, "(", ")", ".", ":", "-", "é", "\xff", "DE89", "{", "}", "=", "%40"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var text string
		for range random.IntN(10) {
			text += parts[random.IntN(len(parts))]
		}
		all.Body(text)
		body, _ := json.Marshal(map[string]string{text: text})
		if got := all.Body(string(body)); !json.Valid([]byte(got)) {
			t.Fatalf("%s became %s", body, got)
		}
	}
}

func BenchmarkBody(b *testing.B) {
	body := `{"id":48213,"text":"` + strings.Repeat("My order 48213 of 2026-01-31 has not come, so write to jo@example.com. ", 10) + `"}`
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		all.Body(body)
	}
}
