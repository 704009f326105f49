package httpin

import "github.com/hikyakuc/hikyakuc/runtime/internal/gate"

// Guards implements [gate.Guarded].
func (l *listener) Guards() []gate.Option { return l.options }
