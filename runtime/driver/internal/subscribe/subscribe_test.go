package subscribe

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type scripted struct {
	urls    []string
	consume func(try int, s *Session) error
}

func (*scripted) Open(*driver.Host) error { return nil }

func (c *scripted) Consume(_ context.Context, s *Session) error {
	c.urls = append(c.urls, s.URL)
	return c.consume(len(c.urls), s)
}

func TestFailoverAndMaxAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &scripted{consume: func(try int, s *Session) error {
			switch try {
			case 3: // a message clears the count, and the URL is tried again
				s.Connected()
				return s.Submit(t.Context(), message.New(nil), nil)
			case 4:
				return Uncounted{errors.New("away")}
			}
			return errors.New("refused")
		}}
		s := New(c, settings.Reconnect{Backoff: time.Second, Jitter: "none", MaxAttempts: 3}, "a", "b")
		if err := s.Open(drivertest.Host(t, "in")); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		err := s.Run(t.Context(), drivertest.NewIntake())
		if got := strings.Join(c.urls, ""); got != "abaabab" || err == nil || time.Since(start) != (1+2+1+1+2+4)*time.Second {
			t.Errorf("tried %s for %v, and ended with %v", got, time.Since(start), err)
		}
	})
}

func TestLogHasNoEmptyURL(t *testing.T) {
	c := &scripted{consume: func(_ int, s *Session) error {
		s.Connected()
		return errors.New("away")
	}}
	var log strings.Builder
	s, h := New(c, settings.Reconnect{MaxAttempts: 1}), drivertest.Host(t, "in")
	h.Log = slog.New(slog.NewTextHandler(&log, nil))
	if err := s.Open(h); err != nil {
		t.Fatal(err)
	}
	err := s.Run(t.Context(), drivertest.NewIntake())
	if got := log.String(); !strings.Contains(got, "connected") || !strings.Contains(got, "away") || strings.Contains(got, "url") {
		t.Errorf("it ended with %v, and logged %s", err, got)
	}
}

func TestOrderNeverPassesAnUnfinishedMessage(t *testing.T) {
	var o Order[int]
	var places []*Place[int]
	for n := range 200 {
		places = append(places, o.Add(n))
	}
	acked, finished := 0, make([]bool, len(places)+1)
	for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(len(places)) {
		finished[n] = true
		o.Finish(places[n], func(n int) {
			if acked++; n != acked-1 {
				t.Fatalf("%d is out of order", n)
			}
		})
		if want := slices.Index(finished, false); acked != want || o.Len() != len(places)-want {
			t.Fatalf("%d are acknowledged, want %d", acked, want)
		}
	}
}
