package llm

import "github.com/hikyakuc/hikyakuc/runtime/auth"

// Guards implements [auth.Guarded].
func (s *source) Guards() []auth.Option { return s.options }
