package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// cloudOptions returns what the constructor of such a driver takes after its keys.
func (p *planner) cloudOptions(settings.Driver) []Node { return nil }
