package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// outboundOptions returns what a client's constructor takes after its keys.
func (p *planner) outboundOptions(settings.Driver) []Node { return nil }
