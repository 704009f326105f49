package forward

import (
	"log/slog"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// Callers choose the names, so these bound what they can make a relay log and remember.
const (
	maxNotices   = 256
	maxNameBytes = 100
)

// notices logs each name once. The zero notices logs nothing.
type notices struct {
	log *slog.Logger
	msg string

	mu   sync.Mutex
	seen map[string]bool
}

func (n *notices) open(h *host.Host, msg string) {
	n.log, n.msg, n.seen = h.Log, msg, map[string]bool{}
}

func (n *notices) note(name string) {
	name = name[:min(len(name), maxNameBytes)]
	n.mu.Lock()
	isNew := n.log != nil && !n.seen[name] && len(n.seen) < maxNotices
	if isNew {
		n.seen[strings.Clone(name)] = true
	}
	n.mu.Unlock()
	if isNew {
		n.log.Info(n.msg, "header", name)
	}
}
