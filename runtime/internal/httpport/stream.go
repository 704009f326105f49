package httpport

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// RequestOf returns what a guard looks at.
func RequestOf(r *http.Request) auth.Request {
	header := make(message.Header, 0, len(r.Header))
	for name, values := range r.Header {
		for _, text := range values {
			header = append(header, message.Field{Name: name, Value: text})
		}
	}
	return auth.Request{RemoteAddr: r.RemoteAddr, Header: header, Host: r.Host, Target: r.RequestURI, Query: r.URL.RawQuery, Secure: r.TLS != nil}
}

// A StreamPath is one path of a port for requests that begin a stream, with its guard.
type StreamPath struct {
	*Port
	guard        atomic.Pointer[auth.Guard]
	unauthorized *host.LogSummary
}

// OpenStreamPath is [Open] for the keys of such a path.
func OpenStreamPath(h *host.Host, s settings.WebListen, g *auth.Guard, handler http.Handler) (_ *StreamPath, err error) {
	p := &StreamPath{unauthorized: h.Warnings("request is unauthorized", "if the caller is yours, correct its credential", time.Minute)}
	p.guard.Store(g)
	p.Port, err = Open(h, s.Listen, s.WithDefaults().Path, g, handler)
	return p, err
}

// Renew returns a function that puts g in place, for the streams that begin afterwards.
func (p *StreamPath) Renew(g *auth.Guard) (commit func(), err error) {
	renew, err := p.Port.Renew(g)
	return func() {
		p.guard.Store(g)
		renew()
	}, err
}

// Admit returns r without the key that the guard reads, or answers r and returns why.
func (p *StreamPath) Admit(w http.ResponseWriter, r *http.Request) (auth.Request, error) {
	g, request := p.guard.Load(), RequestOf(r)
	_, err := g.Admit(request) // the compiler allows no check of a body here
	switch {
	case err == nil:
		g.Strip(&request)
		return request, nil
	case errors.Is(err, auth.ErrUndecided):
		Refuse(w, http.StatusServiceUnavailable)
	default:
		p.unauthorized.Log("remote_addr", r.RemoteAddr, "reason", err)
		w.Header().Set("Www-Authenticate", "Bearer")
		Refuse(w, http.StatusUnauthorized)
	}
	return auth.Request{}, err
}

// Refuse answers in plain text, and does not wait for a body that may never end.
func Refuse(w http.ResponseWriter, code int) {
	w.Header().Set("Connection", "close")
	http.Error(w, http.StatusText(code), code)
}
