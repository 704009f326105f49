// Package admin serves a relay's API for probes and operators.
package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns the API, not yet serving.
func New(s settings.Admin) relay.Admin { return &api{settings: s} }

type api struct {
	settings settings.Admin
	server   *http.Server
}

func (a *api) Open(h *driver.Host) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]string{"status": "ok", "version": version.Version})
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		code, state := http.StatusOK, h.State()
		if !state.Ready {
			code = http.StatusServiceUnavailable
		}
		writeJSON(w, code, state)
	})
	if metrics, ok := h.Metrics.(http.Handler); ok {
		mux.Handle("GET /metrics", metrics)
	}

	listener, err := net.Listen("tcp", a.settings.Address())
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

func (a *api) Close() error { return a.server.Close() }

func (a *api) Probe() error {
	host, port, err := net.SplitHostPort(a.settings.Address())
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client := http.Client{Timeout: 3 * time.Second, Transport: new(http.Transport)} // without a proxy
	resp, err := client.Get("http://" + net.JoinHostPort(host, port) + "/healthz")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", resp.Status)
	}
	return nil
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the caller may have left
}
