package web

import "github.com/hikyakuc/hikyakuc/runtime/auth"

// Guards implements [auth.Guarded].
func (l *Listener) Guards() []auth.Option { return l.Options }
