package plan

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// proxyOptions returns what a model destination's constructor takes after its keys: the model.
func (p *planner) proxyOptions(keys settings.Driver) []Node {
	m, ok := keys.(*settings.Model)
	if !ok {
		return nil
	}
	provider, _ := catalog.ProviderOf(&p.Spec.Genkit, m.Model)
	return []Node{p.model(&m.Model, provider.Package, provider.Chat)}
}
