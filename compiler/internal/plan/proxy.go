package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// proxyOptions returns what the constructor of such a driver takes after its keys.
func (p *planner) proxyOptions(settings.Driver) []Node { return nil }
