package host

import (
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// Panics logs the stack of a panic once for each place that it comes from. The zero Panics is ready.
type Panics struct {
	mu   sync.Mutex
	seen map[site]bool
}

// A site is the calls from a deferred function down to a little below the panic.
type site [8]uintptr

// Report returns the error for a recovered value. The deferred function must call it, while the
// stack is still there. The value may quote a message, so only the error's detail has it.
func (p *Panics) Report(log *slog.Logger, recovered any) error {
	var at site
	runtime.Callers(2, at[:])
	p.mu.Lock()
	repeated := p.seen[at]
	if p.seen == nil {
		p.seen = map[site]bool{}
	}
	p.seen[at] = true
	p.mu.Unlock()

	text := "panic"
	if fault, ok := recovered.(runtime.Error); ok {
		text += ": " + fault.Error()
	}
	if !repeated {
		log.Error("a panic failed a message; this stack is logged only once", "error", text, "stack", string(debug.Stack()),
			"help", "if the stack points at your own Go code, fix that; otherwise report a bug")
	}
	return secret.NewDetailed(text, fmt.Sprint("panic: ", recovered))
}

// Recover turns a panic into an error when it is deferred, so that it fails one message only.
func (h *Host) Recover(err *error) {
	if recovered := recover(); recovered != nil {
		*err = h.Panics.Report(h.Log, recovered)
	}
}
