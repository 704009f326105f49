package enrich

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

func serve(t *testing.T, handler http.HandlerFunc) settings.Template {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return settings.Template{Text: server.URL}
}

// apply returns the new body, or the error.
func apply(ctx context.Context, step transform.Step, body string) string {
	m := message.New([]byte(body))
	if err := step.Apply(ctx, m); err != nil {
		return err.Error()
	}
	return m.BodyText()
}

func TestInto(t *testing.T) {
	ctx := model.WithEnrichInterceptor(t.Context(), func(url string) ([]byte, error) { return fmt.Appendf(nil, `[%q, 9007199254740993]`, url), nil })
	step := Step(settings.Enrich{URL: settings.Template{Text: "http://127.0.0.1:1/x"}, Into: "a.b", OnError: "skip"})
	const answer = `["http://127.0.0.1:1/x",9007199254740993]`
	for body, want := range map[string]string{
		`{"z": 1.10}`:             `{"a":{"b":` + answer + `},"z":1.10}`,
		`{"a": null}`:             `{"a":{"b":` + answer + `}}`,
		`{"a": {"b": 1, "c": 2}}`: `{"a":{"b":` + answer + `,"c":2}}`,
		`{"a": []}`:               "enrich: into: a is not an object",
		`[]`:                      "enrich: the body is not a JSON object",
		`{} {}`:                   "enrich: the body is not a JSON object",
		``:                        "enrich: the body is not a JSON object",
	} {
		if got := apply(ctx, step, body); got != want {
			t.Errorf("%s gave %s, want %s", body, got, want)
		}
	}
}

func TestFailedCalls(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"status 404":             http.NotFound,
		"the answer is not JSON": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{} {}") },
		"no answer within 20ms":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"the answer is over the limit of 1048576 bytes": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			fmt.Fprint(packed, strings.Repeat(" ", maxAnswer), "1")
		},
	} {
		s := settings.Enrich{URL: serve(t, handler), Into: "a", Timeout: time.Minute}
		if strings.HasSuffix(want, "ms") {
			s.Timeout = 20 * time.Millisecond
		}
		if got := apply(t.Context(), Step(s), "{ }"); got != "enrich: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
		s.OnError = "skip"
		var logged strings.Builder
		step := Step(s)
		step.Attach((&host.Relay{Logger: slog.New(slog.NewTextHandler(&logged, nil)), Masker: new(secret.Masker)}).Part("route", "r"))
		if got := apply(t.Context(), step, "{ }"); got != "{ }" || !strings.Contains(logged.String(), want) {
			t.Errorf("skipping %q gave %q, and logged %q", want, got, &logged)
		}
	}
}

func TestPostSendsTheBody(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "[%q,%q,%s]", r.Method, r.Header.Get("Accept"), body)
	})
	if got := apply(t.Context(), Step(settings.Enrich{URL: url, Method: "POST", Into: "a"}), `{"n":1}`); got != `{"a":["POST","application/json",{"n":1}],"n":1}` {
		t.Error(got)
	}
}

func TestCacheKeepsSuccessesByHeaders(t *testing.T) {
	var calls atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if n := calls.Add(1); n > 1 {
			fmt.Fprint(w, n)
		}
	})
	fromBody := settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil }}
	step := Step(settings.Enrich{URL: url, Into: "a", Cache: time.Hour, Headers: settings.Map[settings.Template]{{Name: "X-Who", Value: fromBody}}})
	for _, c := range [][2]string{{"{}", "enrich: the answer is not JSON"}, {"{}", `{"a":2}`}, {"{ }", `{"a":3}`}, {"{}", `{"a":2}`}} {
		if got := apply(t.Context(), step, c[0]); got != c[1] {
			t.Errorf("got %s, want %s", got, c[1])
		}
	}
}
