package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// grpcOptions returns what the constructor of such a driver takes after its keys.
func (p *planner) grpcOptions(settings.Driver) []Node { return nil }
