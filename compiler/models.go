package compiler

import (
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// ModelServers returns the two paths of each custom System One server that lists its models, by provider.
func (r *Relay) ModelServers(e Environment) (map[string]settings.SystemOneServer, error) {
	servers := map[string]settings.SystemOneServer{}
	for _, s := range r.plan.Spec.Genkit.SystemOne.Custom {
		if s.ModelsPath == "" {
			continue
		}
		ask, askErr := r.resolve(s.Path, e)
		list, listErr := r.resolve(s.ModelsPath, e)
		if err := errors.Join(askErr, listErr); err != nil {
			return nil, err
		}
		servers[s.Provider] = settings.SystemOneServer{Path: ask, ModelsPath: list}
	}
	return servers, nil
}
