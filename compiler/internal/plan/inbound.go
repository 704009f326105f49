package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// inboundOptions returns what a listener's constructor takes after its keys.
func (p *planner) inboundOptions(settings.Driver) []Node { return nil }

// providers returns those of the secrets that are in neither a variable nor a file.
func (p *planner) providers() Node { return nil }
