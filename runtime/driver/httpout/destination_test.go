package httpout

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// send makes one attempt, in a relay that has one secret.
func send(t *testing.T, url, known string, header ...message.Field) error {
	t.Helper()
	relay := &host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker), Registry: metric.Off}
	relay.Masker.Add("S", known)
	d := New(settings.HTTP{URL: settings.Template{Text: url}})
	if err := d.Open(relay.Part("destination", "out")); err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	m := message.New([]byte("{}"))
	m.Header = header
	_, err := d.Send(t.Context(), m)
	return err
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestURLArrivesWhole(t *testing.T) {
	targets := make(chan string, 1)
	origin := serve(t, func(_ http.ResponseWriter, r *http.Request) { targets <- r.RequestURI })
	for written, want := range map[string]string{
		"/a b?q=a b&r=é&s=%2F": "/a%20b?q=a%20b&r=%C3%A9&s=%2F",
		"/to#ken?k=to#ken":     "/to%23ken?k=to%23ken",
		"/page#fragment":       "/page",
	} {
		if err := send(t, origin+written, "to#ken"); err != nil {
			t.Errorf("%s: %v", written, err)
		} else if got := <-targets; got != want {
			t.Errorf("%s arrived as %s, want %s", written, got, want)
		}
	}
}

func TestAnswerThatQuotesASecretURLRevealsNothing(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, "Cannot POST %s %s %s %s", r.RequestURI, strings.ReplaceAll(r.URL.Path, "/", `\/`), r.FormValue("k"), r.Header.Get("Authorization"))
	})
	url := strings.Replace(origin, "//", "//user:password@", 1) + "/hooks/MARKERpath?k=MARKER%2Bquery"
	detail := driver.Classify(send(t, url, url)).Detail
	if !strings.HasPrefix(detail, "Cannot POST") || strings.Contains(detail, "MARKER") || strings.Contains(detail, "dXNlcjpw") {
		t.Errorf("the detail is %q", detail)
	}
}

func TestRedirectToAnotherHostDropsHeadersThatHoldASecret(t *testing.T) {
	headers := make(chan http.Header, 1)
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
	origin := serve(t, http.RedirectHandler(strings.Replace(other, "127.0.0.1", "localhost", 1), http.StatusTemporaryRedirect).ServeHTTP)
	if err := send(t, origin, "MARKER", message.Field{Name: "X-Key", Value: "key MARKER"}, message.Field{Name: "X-Plain", Value: "kept"}); err != nil {
		t.Fatal(err)
	}
	if h := <-headers; h.Get("X-Key") != "" || h.Get("X-Plain") != "kept" {
		t.Errorf("the other host got %v", h)
	}
}

func TestHeaderThatHTTPCannotCarryFailsNoDelivery(t *testing.T) {
	headers := make(chan http.Header, 1)
	origin := serve(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
	m := message.New([]byte("{}"))
	m.SetID("k\x00")
	m.Header = message.Header{{Name: "a b", Value: "1"}, {Name: "X-Zero", Value: "\x00"}, {Name: "X-Plain", Value: "kept"}, {Name: "Idempotency-Key", Value: m.IdempotencyKey()}}
	if _, err := open(t, origin, false).Send(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	if h := <-headers; h.Get("X-Zero") != "" || h.Get("X-Plain") != "kept" || h.Get("Idempotency-Key") != "k%00" {
		t.Errorf("got %v", h)
	}
}

func TestRefusalsOfTheRelay(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.URL.RawQuery)
		w.WriteHeader(code)
	})
	for code, want := range map[int]bool{400: false, 401: true, 403: true, 404: true, 422: false} {
		if got := driver.Classify(send(t, fmt.Sprint(origin, "?", code), "")).Refusal; got != want {
			t.Errorf("%d: got %t", code, got)
		}
	}
}

func open(t *testing.T, url string, wantReply bool) driver.Destination {
	t.Helper()
	h := (&host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker), Work: t.Context(), Registry: metric.Off}).Part("destination", "out")
	h.WantReply = wantReply
	d := New(settings.HTTP{URL: settings.Template{Text: url}})
	if err := d.Open(h); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

func TestReplyIsWholeOrAbsent(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		_, _ = w.Write(make([]byte, size))
	})
	if reply, err := open(t, fmt.Sprint(origin, "?", maxReply), true).Send(t.Context(), message.New(nil)); err != nil || len(reply.Body) != maxReply {
		t.Errorf("at the limit: %v", err)
	}
	if reply, err := open(t, fmt.Sprint(origin, "?", maxReply+1), true).Send(t.Context(), message.New(nil)); err != nil || !reply.Dropped || reply.Body != nil {
		t.Errorf("over the limit: error %v, or the reply was not dropped", err)
	}
}

func TestCheck(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.RequestURI != "/up" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	checker := open(t, server.URL+"/hook?key=1", false).(driver.Checker)
	for path, passes := range map[string]bool{"": true, "/up": true, "/down": false} {
		if err := checker.Check(t.Context(), path); (err == nil) != passes {
			t.Errorf("%q: %v", path, err)
		}
	}
	server.Close()
	if checker.Check(t.Context(), "") == nil {
		t.Error("a closed port passed")
	}
}

func TestTemplatedURLNeedsTheGuard(t *testing.T) {
	d := New(settings.HTTP{URL: settings.Template{Func: settings.Template{Text: "http://127.0.0.1"}.Append}})
	if d.Open((&host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker), Work: t.Context(), Registry: metric.Off}).Part("destination", "out")) == nil {
		t.Error("it opened")
	}
}
