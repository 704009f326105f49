// Package console serves the page on which operators watch a relay that has a journal.
//
// The page's files are the same for every relay, so they need no token. All that
// the page shows comes from the admin API, which does.
package console

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"path"

	"github.com/hikyakuc/hikyakuc/runtime/admin"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

//go:embed page
var files embed.FS

// policy allows only the page's own files and API. With no trusted types, no script can turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not depend on the machine's own table, as package mime does.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// A Pipeline is the shape of a relay, in the order of its spec.
type Pipeline struct {
	Sources      []Source      `json:"sources"`
	Routes       []Route       `json:"routes"`
	Destinations []Destination `json:"destinations"`
}

// A Source is where messages come in.
type Source struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A Route joins sources to the destinations that it may pick.
type Route struct {
	Name   string   `json:"name"`
	From   []string `json:"from"`
	To     []string `json:"to,omitempty"`
	Router string   `json:"router,omitempty"`
	// Review is set if an ai router of the route has its decisions kept in a history.
	Review bool `json:"review,omitempty"`
}

// A Destination is where messages go.
type Destination struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Fallback []string `json:"fallback,omitempty"`
}

// Serve returns the feature that serves the page at /console, and p at /v1/pipeline.
func Serve(p Pipeline) admin.Feature {
	return func(h *driver.Host, mux *http.ServeMux) {
		mux.Handle("GET /console", file("index.html"))
		entries, _ := fs.ReadDir(files, "page") // it is embedded
		for _, e := range entries {
			if e.Name() != "index.html" {
				mux.Handle("GET /console/"+e.Name(), file(e.Name()))
			}
		}
		mux.Handle("GET /console/{$}", redirect("../console"))
		mux.Handle("GET /{$}", redirect("console"))
		mux.HandleFunc("GET /v1/pipeline", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(struct { // the caller may have left
				Name string `json:"name"`
				Pipeline
			}{h.RelayName, p})
		})
	}
}

func file(name string) admin.Public {
	content, _ := files.ReadFile("page/" + name) // it is embedded
	return admin.Public{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Referrer-Policy", "same-origin")
		_, _ = w.Write(content) // the caller may have left
	})}
}

// redirect keeps its target relative, which http.Redirect does not, so a proxy may serve the port under a prefix.
func redirect(to string) admin.Public {
	return admin.Public{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusFound)
	})}
}
