package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxExplanation = 300

// refused reports whether a reply is a failure, whatever its status.
func refused(reply value.Value) bool {
	success := reply.At("success")
	return success.Kind() == value.KindBool && !success.Bool() || reply.At("error").Kind() >= value.KindString
}

// refusal classifies a failure, and quotes the server's explanation. Servers echo
// what they were sent, so every word that is also in the turns or a secret is starred out.
func (s *Server) refusal(resp *http.Response, reply value.Value, turns []model.Turn) *model.Error {
	if first, ok := reply.Index(0); ok { // Gemini's compatible API puts its error in a list
		reply = first
	}
	status := resp.StatusCode
	if status/100 == 2 {
		status = cmp.Or(lateStatus(reply.At("error")), status)
	}
	e := &model.Error{Reason: reasonOf(status, reply), RetryAfter: retryAfter(resp.Header, reply)}
	e.NoRetry = resp.Header.Get("X-Should-Retry") == "false"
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

// statuses has the status that goes with each name that OpenAI, Anthropic and Gemini give a failure.
var statuses = map[string]int{
	"invalid_request_error": 400, "context_length_exceeded": 400, "INVALID_ARGUMENT": 400, "request_too_large": 413,
	"authentication_error": 401, "invalid_api_key": 401, "UNAUTHENTICATED": 401, "permission_error": 403, "PERMISSION_DENIED": 403,
	"billing_error": 402, "insufficient_quota": 402, "not_found_error": 404, "model_not_found": 404, "NOT_FOUND": 404,
	"rate_limit_error": 429, "rate_limit_exceeded": 429, "RESOURCE_EXHAUSTED": 429,
	"server_error": 500, "api_error": 500, "internal_error": 500, "internal_server_error": 500, "INTERNAL": 500,
	"service_unavailable_error": 503, "server_is_overloaded": 503, "UNAVAILABLE": 503, "overloaded_error": 529,
	"timeout_error": 504, "DEADLINE_EXCEEDED": 504,
}

// lateStatus returns the status of a failure that came after a 200 was sent, or 0 if it does not tell.
func lateStatus(failure value.Value) int {
	for _, key := range []string{"code", "type", "status"} {
		field := failure.At(key)
		status, _ := strconv.Atoi(field.Text()) // most are names
		if status = cmp.Or(status, int(field.Float()), statuses[field.Text()]); status >= 400 && status < 600 {
			return status
		}
	}
	return 0
}

// reasonOf knows the failures of the relay's own account that providers report as a bad request.
func reasonOf(status int, reply value.Value) model.Reason {
	for detail := range reply.At("error", "details").Items() {
		if strings.HasPrefix(detail.At("reason").Text(), "API_KEY_") { // Gemini
			return model.Auth
		}
	}
	if strings.HasPrefix(reply.At("error", "message").Text(), "Your credit balance is too low") { // Anthropic
		return model.RateLimited
	}
	return model.ReasonOf(status)
}

// retryAfter returns the wait that a server asks for: in OpenAI's finer header, in the usual one, or as Gemini does, in the body.
func retryAfter(header http.Header, reply value.Value) time.Duration {
	if ms, err := strconv.ParseUint(header.Get("Retry-After-Ms"), 10, 32); err == nil {
		return time.Duration(ms) * time.Millisecond
	}
	wait := max(backoff.RetryAfter(header.Get("Retry-After")), 0)
	for detail := range reply.At("error", "details").Items() {
		wait = max(wait, backoff.RetryAfter(strings.TrimSuffix(detail.At("retryDelay").Text(), "s")))
	}
	return wait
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
		if text := explanation(v.At(key), depth-1); text != "" {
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
