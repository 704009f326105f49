package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// Public marks a handler that needs no token. It must tell nothing of the relay or its messages.
type Public struct{ http.Handler }

// guard lets through the callers that have the token or, if there is none, that are on this machine.
// The token is never a cookie, so a browser does not add it to another site's requests.
func (a *api) guard(h *driver.Host, mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		handler, pattern := mux.Handler(r)
		_, public := handler.(Public)
		switch token := *a.token.Load(); {
		case public:
			mux.ServeHTTP(w, r)
		case token != "" && !hasToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, h, http.StatusUnauthorized, errors.New("unauthorized"))
		case token == "" && !local(r):
			writeError(w, h, http.StatusForbidden, errors.New("without server.admin.token, this route answers only direct callers on this machine"))
		case pattern == "":
			refuse(w, h, r, methods(mux, r))
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// methods returns those that mux serves at r's path.
func methods(mux *http.ServeMux, r *http.Request) (served []string) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			served = append(served, method)
		}
	}
	return served
}

// refuse answers a request that matches no route.
func refuse(w http.ResponseWriter, h *driver.Host, r *http.Request, allowed []string) {
	if allowed == nil {
		writeError(w, h, http.StatusNotFound, fmt.Errorf("this relay has no route %s %s", r.Method, r.URL.Path))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeError(w, h, http.StatusMethodNotAllowed, fmt.Errorf("%s takes %s", r.URL.Path, strings.Join(allowed, " or ")))
}

func hasToken(r *http.Request, token string) bool {
	given, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token)) // hides its length too
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && ok
}

// local reports whether r comes from loopback and names it, and came through no proxy or foreign page there.
// The test of the name stops a site that points its own name at loopback.
func local(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Forwarded-") || hop.KindOf(name) == hop.Steering {
			return false
		}
	}
	if fromForeignPage(r) {
		return false
	}
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback() && namesLoopback(r.Host)
}

// fromForeignPage reports whether a browser sent r for a page that this port did not serve.
// A page on another port of this machine is foreign too.
func fromForeignPage(r *http.Request) bool {
	if origins, sent := r.Header["Origin"]; sent && origins[0] != "http://"+r.Host {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "" && site != "none" && site != "same-origin"
}

func namesLoopback(authority string) bool {
	host := (&url.URL{Host: authority}).Hostname()
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
