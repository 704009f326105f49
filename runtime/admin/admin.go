// Package admin serves a relay's API for probes and operators.
package admin

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Feature adds routes to the API. They need the token, unless they are [Public].
type Feature func(h *driver.Host, mux *http.ServeMux)

// New returns the API, not yet serving.
func New(s settings.Admin, features ...Feature) relay.Admin {
	a := &api{settings: s.WithDefaults(), features: append([]Feature{operations}, features...)}
	a.token.Store(&s.Token)
	return a
}

type api struct {
	settings settings.Admin
	features []Feature
	server   *http.Server
	token    atomic.Pointer[string] // a reload replaces it
}

func (a *api) Open(h *driver.Host) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		WriteJSON(w, h, http.StatusOK, map[string]string{"status": "ok", "version": version.Version})
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		code, state := http.StatusOK, h.State()
		if !state.Ready {
			code = http.StatusServiceUnavailable
		}
		WriteJSON(w, h, code, state)
	})
	metrics, ok := h.Metrics.(http.Handler)
	if !ok {
		metrics = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			writeError(w, h, http.StatusNotFound, errors.New("metrics are off"))
		})
	}
	mux.Handle("GET /metrics", metrics)
	guarded := http.NewServeMux()
	pauses, err := restorePauses(h)
	if err != nil {
		return err
	}
	pauses.addRoutes(guarded)
	for _, add := range a.features {
		add(h, guarded)
	}
	mux.Handle("/", a.guard(h, guarded))

	// The API has connections of its own, so that it answers however many callers the sources have.
	listener, err := connlimit.New(max(connlimit.Descriptors()/16, 8)).Listen(h, a.settings.Listen)
	if err != nil {
		return err
	}
	h.Log.Info("listening", "address", listener.Addr().String())
	a.server = httpport.NewServer(h.Logger, mux)
	go func() {
		if err := a.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			h.Fail(fmt.Errorf("admin API: %w", err))
		}
	}()
	return nil
}

func (a *api) Reload(next relay.Admin) { a.token.Store(next.(*api).token.Load()) }

func (a *api) Close() error { return a.server.Close() }

func (a *api) Probe() error {
	client := http.Client{Timeout: 3 * time.Second, Transport: new(http.Transport)} // without a proxy
	resp, err := client.Get("http://" + scalar.Dialable(a.settings.Listen) + "/healthz")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", resp.Status)
	}
	return nil
}
