package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// webOptions returns what the constructor of such a driver takes after its keys.
func (p *planner) webOptions(settings.Driver) []Node { return nil }
