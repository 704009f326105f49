package check

import (
	"regexp"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var sha256Hex = regexp.MustCompile(`^[0-9A-Fa-f]{64}$`)

func (c *checker) pluggedStore(s *settings.Store) {
	if catalog.IsPlugged(s.Driver) && !slices.ContainsFunc(c.Plugins, func(p settings.Plugin) bool { return p.Package != "" }) {
		c.Errorf(&s.Type, "unknown store type %q", s.Type).Helpf("only a plugin's package can add one")
	}
}

func (c *checker) plugin(p *settings.Plugin) {
	if !c.Of(p).Misspelt {
		c.ExactlyOne(p, &p.Command, &p.Package, `"command" or "package"`)
	}
	if c.Has(&p.Package) {
		c.Refuse("is for a plugin with a command", &p.Args, &p.Env, &p.SHA256)
	} else if c.Known(&p.SHA256) && !sha256Hex.MatchString(p.SHA256) {
		c.Errorf(&p.SHA256, "sha256 must be 64 hex digits")
	}
	if !slices.ContainsFunc(c.Origins, isPlugged) {
		c.Warnf(p, "it has no effect, as every type in the spec is built in")
	}
}

func isPlugged(o *spec.Origin) bool {
	_, keys := catalog.At(o)
	return catalog.IsPlugged(keys)
}
