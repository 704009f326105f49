package httppoll

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An intake takes messages with an outcome, or refuses them with an error.
type intake struct {
	driver.Intake
	outcome driver.Status
	err     error
	bodies  []string
}

func (*intake) MaxBodyBytes(fallback int) int { return fallback }
func (*intake) Reject(string, bool, error)    {}

func (in *intake) Admit(_ context.Context, b *driver.Batch) error {
	defer b.Reset()
	m, ack := b.Messages[0], b.Acks[0]
	if in.err == nil {
		in.bodies = append(in.bodies, m.BodyText())
		ack.Settle(driver.Outcome{Status: in.outcome})
	}
	return in.err
}

func TestUnchangedAnswerIsFetchedUntilItIsSafe(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", "v1")
		if r.Header.Get("If-None-Match") == "v1" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		packed := gzip.NewWriter(w)
		defer packed.Close()
		fmt.Fprint(packed, "news")
	}))
	defer server.Close()
	s := New(settings.HTTPPoll{URL: server.URL}, nil).(*source)
	if err := s.Open((&host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker), Work: t.Context()}).Part("source", "feed")); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		in   intake
		want string
	}{
		{intake{err: driver.ErrBusy}, ""},
		{intake{outcome: driver.Failed}, "news"},
		{intake{outcome: driver.Delivered}, "news"},
		{intake{outcome: driver.Delivered}, ""},
	} {
		if err := s.poll(t.Context(), s.first, &c.in); !errors.Is(err, c.in.err) || strings.Join(c.in.bodies, " ") != c.want {
			t.Errorf("poll %d gave %q and %v", i, c.in.bodies, err)
		}
	}
}

func (*intake) Settings() *settings.Source { return new(settings.Source) }
