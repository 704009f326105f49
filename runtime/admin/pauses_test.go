package admin

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// pausable is a relay that has only pauses.
type pausable struct {
	host.Operator
	set pauseSet
}

func (r pausable) Pauses() []host.Pause { return slices.Collect(maps.Keys(r.set)) }

func (r pausable) Pause(p host.Pause, on bool) error {
	r.set.put(p, on)
	return nil
}

func (pausable) KeyState(context.Context, host.Pause) host.KeyState { return host.KeyState{} }

type pauseStore struct {
	relay pausable
	err   error
}

func (s *pauseStore) Pauses(context.Context) ([]host.Pause, error) { return s.relay.Pauses(), s.err }

func (s *pauseStore) SetPause(_ context.Context, p host.Pause, on bool) error {
	if s.err != nil {
		return s.err
	}
	return s.relay.Pause(p, on)
}

func TestAPauseThatTheJournalMissedOutlastsARestart(t *testing.T) {
	dir, pause := t.TempDir(), host.Pause{Destination: "main"}
	store := &pauseStore{relay: pausable{set: pauseSet{}}, err: errors.New("it is down")}
	ended, end := context.WithCancel(t.Context())
	end()
	start := func() *pauses {
		h := &host.Host{Log: slog.New(slog.DiscardHandler), Relay: &host.Relay{}}
		h.BufferPath, h.PauseStore, h.Control, h.Work, h.Ending = dir, store, pausable{set: pauseSet{}}, t.Context(), ended
		p, err := restorePauses(h)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	p := start()
	p.apply(pauseSet{pause: true})
	p.settleOrLog(t.Context())

	store.err = nil
	if got := start().host.Control.Pauses(); len(got) != 1 || !store.relay.set[pause] {
		t.Errorf("the relay has %v, and the journal %v", got, store.relay.set)
	}
	clear(store.relay.set)
	if got := start().host.Control.Pauses(); len(got) != 0 {
		t.Errorf("another replica has resumed it, and this one has %v", got)
	}
}

func TestAnOperatorOverrulesWhatAnotherReplicaHasJustStored(t *testing.T) {
	pause, store := host.Pause{Destination: "main"}, &pauseStore{relay: pausable{set: pauseSet{}}}
	ended, end := context.WithCancel(t.Context())
	end()
	for _, on := range []bool{true, false} {
		store.relay.set.put(pause, on)
		relay, h := pausable{set: pauseSet{}}, &host.Host{Log: slog.New(slog.DiscardHandler), Relay: &host.Relay{}}
		h.PauseStore, h.Control, h.Work, h.Ending = store, relay, t.Context(), ended
		h.Masker = new(secret.Masker)
		p, err := restorePauses(h)
		testkit.Must(t, err)

		store.relay.set.put(pause, !on)
		request := httptest.NewRequest(http.MethodPost, "/", nil)
		request.SetPathValue("name", pause.Destination)
		p.set(httptest.NewRecorder(), request, on)
		if relay.set[pause] != on || store.relay.set[pause] != on {
			t.Errorf("with paused set to %v, the relay has %v, and the journal %v", on, relay.set, store.relay.set)
		}
	}
}

// No command rewrites this file.
func TestPausesOfVersion1Open(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	relay, h := pausable{set: pauseSet{}}, &host.Host{Log: slog.New(slog.DiscardHandler), Relay: &host.Relay{}}
	h.BufferPath, h.Control, h.Work, h.Ending = t.TempDir(), relay, t.Context(), ended
	testkit.Must(t, os.CopyFS(h.BufferPath, os.DirFS("testdata/v1")))
	_, err := restorePauses(h)
	testkit.Must(t, err)
	if want := (pauseSet{{Destination: "ledger"}: true, {Destination: "customers", Key: "acme"}: true}); !maps.Equal(relay.set, want) {
		t.Errorf("got %v", relay.set)
	}
}
