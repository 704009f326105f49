package socket

import "github.com/hikyakuc/hikyakuc/runtime/internal/gate"

// Guards implements [gate.Guarded].
func (l *Listener) Guards() []gate.Option { return l.Options }
