package sse

import (
	"net/http"
	"slices"
	"strings"
)

// allowOrigin lets the page that made r read the answer, if its origin is listed, and reports whether it is.
func allowOrigin(answer http.Header, r *http.Request, allowed []string) bool {
	origin := r.Header.Get("Origin")
	if len(allowed) > 0 {
		answer.Set("Vary", "Origin")
	}
	switch {
	case origin == "":
		return false
	case slices.ContainsFunc(allowed, func(text string) bool { return strings.EqualFold(strings.TrimSuffix(text, "/"), origin) }):
		answer.Set("Access-Control-Allow-Origin", origin)
		answer.Set("Access-Control-Allow-Credentials", "true")
	case slices.Contains(allowed, "*"):
		answer.Set("Access-Control-Allow-Origin", "*")
	default:
		return false
	}
	return true
}

// answerPreflight answers the request by which a browser asks leave. It carries no credentials.
func answerPreflight(w http.ResponseWriter, r *http.Request, allowed bool) {
	if !allowed {
		http.Error(w, "the origin is not in allow_origins", http.StatusForbidden)
		return
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, HEAD")
	w.Header()["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
