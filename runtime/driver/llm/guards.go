package llm

import "github.com/hikyakuc/hikyakuc/runtime/internal/gate"

// Guards implements [gate.Guarded].
func (s *source) Guards() []gate.Option { return s.options }
