package llm

import (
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
}

var overloaded = &problem{503, "overloaded", driver.ErrBusy.Error()}

// problemOf returns what a caller is told of a route or a delivery that failed, given the text of its error.
func problemOf(r driver.Result, text string) *problem {
	switch err := driver.Classify(r.Err); {
	case r.Reason == "transform":
		return &problem{500, "transform_failed", text}
	case r.Reason == "no_route":
		return &problem{404, "model_not_found", text}
	case r.Reason == "schema" || slices.Contains(err.Tags, tagBadRequest):
		return &problem{400, "bad_request", text}
	case err.Class == driver.RateLimited:
		return &problem{429, "rate_limited", text}
	case err.Class == driver.Timeout:
		return &problem{504, "timeout", text}
	case err.Class == driver.Permanent:
		return &problem{502, "upstream_error", text}
	}
	return &problem{503, "unavailable", text}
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
		w.Header().Set("Retry-After", "1")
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
