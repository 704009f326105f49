package relay

import (
	"log/slog"
	"os"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// RunInProcess is [Main] with the signals and the log in the caller's hands. It returns the exit status.
func RunInProcess(p Program, signals <-chan os.Signal, log *slog.Logger) int {
	masker := new(secret.Masker)
	config, env := describe(p, options{}, masker)
	r := newRelay(p.Name, config, log, masker)
	r.reloads = &reloader{relay: r, program: p, env: env}
	defer r.cancelAll()
	return r.run(signals)
}

// UseSmallWindow has queues keep only a few stored deliveries in memory, and splits feed a few parts at a time, until the test ends.
func UseSmallWindow(t *testing.T) {
	usualWindow, usualRefill := window, refillSize
	window, refillSize, partsAtOnce = 4, 2, 2
	t.Cleanup(func() { window, refillSize, partsAtOnce = usualWindow, usualRefill, maxPartsAtOnce })
}
