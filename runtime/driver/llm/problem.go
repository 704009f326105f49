package llm

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A problem is an error as OpenAI's clients know it.
type problem struct {
	status     int
	code, text string
	wait       time.Duration // what the destination asked for, if anything
}

var overloaded = &problem{status: 503, code: "overloaded", text: driver.ErrBusy.Error()}

// problemOf returns what a caller is told of a route or a delivery that failed, given the text of its error.
func problemOf(r driver.Result, text string) *problem {
	err := driver.Classify(r.Err)
	switch {
	case r.Reason == "transform":
		return &problem{status: 500, code: "transform_failed", text: text}
	case r.Reason == "no_route":
		return &problem{status: 404, code: "model_not_found", text: text}
	case r.Reason == "schema" || slices.Contains(err.Tags, tagBadRequest):
		return &problem{status: 400, code: "bad_request", text: text}
	case err.Class == driver.RateLimited:
		return &problem{status: 429, code: "rate_limited", text: text, wait: err.RetryAfter}
	case err.Class == driver.Timeout:
		return &problem{status: 504, code: "timeout", text: text}
	case err.Class == driver.Permanent || err.Answered:
		return &problem{status: 502, code: "upstream_error", text: text}
	}
	return &problem{status: 503, code: "unavailable", text: text, wait: err.RetryAfter}
}

func (p *problem) body() []byte {
	kind := "invalid_request_error"
	if p.status == http.StatusTooManyRequests {
		kind = "rate_limit_error"
	} else if p.status >= 500 {
		kind = "server_error"
	}
	body := value.AppendString([]byte(`{"error":{"message":`), p.text)
	return append(body, `,"type":"`+kind+`","code":"`+p.code+`","param":null}}`...)
}

func (p *problem) write(w http.ResponseWriter) {
	switch p.status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.FormatFloat(max(math.Ceil(p.wait.Seconds()), 1), 'f', 0, 64))
	case http.StatusInternalServerError, http.StatusBadGateway:
		w.Header().Set("X-Should-Retry", "false") // or OpenAI's clients repeat any 5xx
	case http.StatusUnauthorized:
		w.Header().Set("Www-Authenticate", "Bearer")
	}
	respond(w, p.status, message.TypeJSON, p.body())
}

func respond(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	// A failure means that the caller has left.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
