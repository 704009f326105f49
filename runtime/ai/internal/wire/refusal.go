package wire

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxExplanation = 300

// refused reports whether a reply is a failure, whatever its status.
func refused(reply value.Value) bool {
	success := At(reply, "success")
	return success.Kind() == value.KindBool && !success.Bool() || At(reply, "error").Kind() >= value.KindString
}

// refusal classifies a failure, and quotes the server's explanation. Servers echo
// what they were sent, so every word that is also in the turns or a secret is starred out.
func (s *Server) refusal(resp *http.Response, reply value.Value, turns []model.Turn) *model.Error {
	status := resp.StatusCode
	// OpenRouter reports a late failure with status 200, and the real one in the body.
	if code := At(reply, "error", "code").Float(); status/100 == 2 && code >= 400 && code < 600 {
		status = int(code)
	}
	e := &model.Error{Reason: model.ReasonOf(status), RetryAfter: max(backoff.RetryAfter(resp.Header.Get("Retry-After")), 0)}
	e.Err = fmt.Errorf("status %d", status)
	if text := explanation(reply, 3); text != "" {
		private := slices.Clone(s.secrets)
		for _, t := range turns {
			private = append(private, t.Content, string(value.AppendEscaped(nil, t.Content)))
		}
		e.Err = fmt.Errorf("status %d: %s", status, withhold(text, strings.Join(private, " ")))
	}
	return e
}

// explanation finds the text in any of the shapes that servers give their errors.
func explanation(v value.Value, depth int) string {
	if v.Kind() == value.KindString || depth == 0 {
		return v.Text()
	}
	if first, ok := v.Index(0); ok {
		return explanation(first, depth-1)
	}
	for _, key := range []string{"error", "errors", "detail", "message", "msg"} {
		if text := explanation(At(v, key), depth-1); text != "" {
			return text
		}
	}
	return ""
}

// withhold returns the start of text on one line, without the words that private holds.
func withhold(text, private string) string {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for text != "" && out.Len() < maxExplanation {
		rest := strings.TrimLeftFunc(text, inWord)
		word := text[:len(text)-len(rest)]
		if len(word) > 2 && strings.Contains(private, word) || len(word) > 64 {
			word = "***"
		}
		text = strings.TrimLeftFunc(rest, func(r rune) bool { return !inWord(r) })
		fmt.Fprintf(&out, "%s%.8s", word, rest[:len(rest)-len(text)])
	}
	return strings.Join(strings.Fields(out.String()), " ")
}
