// Package profiles serves Go's profiles on the admin API.
//
// It does not use net/http/pprof, which would also put them, unguarded, on the
// default mux of a service that has a relay inside.
package profiles

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

const maxSeconds = 600

// Serve is a feature of the admin API.
func Serve(_ *driver.Host, mux *http.ServeMux) {
	mux.HandleFunc("GET /debug/pprof/{$}", index)
	mux.HandleFunc("GET /debug/pprof/profile", processor)
	mux.HandleFunc("GET /debug/pprof/{name}", named)
}

func index(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, "profile")
	for _, p := range pprof.Profiles() {
		fmt.Fprintln(w, p.Name())
	}
}

func processor(w http.ResponseWriter, r *http.Request) {
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), "30"))
	if err != nil || seconds < 1 || seconds > maxSeconds {
		http.Error(w, fmt.Sprint("seconds must be from 1 to ", maxSeconds), http.StatusBadRequest)
		return
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or the server would end the request after 10s
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	_ = backoff.Sleep(r.Context(), time.Duration(seconds)*time.Second) // the caller may leave
}

func named(w http.ResponseWriter, r *http.Request) {
	p := pprof.Lookup(r.PathValue("name"))
	if p == nil {
		http.Error(w, "there is no such profile; /debug/pprof/ lists them", http.StatusNotFound)
		return
	}
	debug, _ := strconv.Atoi(r.FormValue("debug")) // anything else is 0, the binary form
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = p.WriteTo(w, debug) // the caller may have left
}
