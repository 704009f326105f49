package httpin

import "github.com/hikyakuc/hikyakuc/runtime/auth"

// Guards implements [auth.Guarded].
func (l *listener) Guards() []auth.Option { return l.options }
