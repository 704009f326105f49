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

// WeightsFiles returns the path of each learned router's weights, by its route.
func (r *Relay) WeightsFiles() map[string]string {
	files := map[string]string{}
	for _, route := range r.plan.Spec.Routes {
		for _, router := range route.Router.Chain() {
			if path := r.plan.Spec.WeightsPath(router); path != "" {
				files[route.Name] = path
			}
		}
	}
	return files
}

// TextPaths returns, by route, the first field of the body that each router's text or state reads.
func (r *Relay) TextPaths() map[string][][]string {
	paths := map[string][][]string{}
	for _, e := range r.plan.Expressions {
		if o := e.Origin; o.Kind == "route" && (o.Key.Name == "text" || o.Key.Name == "state") && len(e.Reads) > 0 && len(e.Reads[0].Keys) > 0 {
			paths[o.Name] = append(paths[o.Name], e.Reads[0].Keys)
		}
	}
	return paths
}
