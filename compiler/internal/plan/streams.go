package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// streamOptions returns what the constructor of such a driver takes after its keys.
func (p *planner) streamOptions(settings.Driver) []Node { return nil }
