package check

import (
	"regexp"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var sha256Hex = regexp.MustCompile(`^[0-9A-Fa-f]{64}$`)

// plugins applies the rules of plugins and their types to a value.
func (c *checker) plugins(o *spec.Origin) {
	switch v := o.Field.(type) {
	case *settings.Store:
		if catalog.IsPlugged(v.Driver) && !slices.ContainsFunc(c.Plugins, func(p settings.Plugin) bool { return p.Package != "" }) {
			c.errorf(&v.Type, "unknown store type %q", v.Type).Helpf("only a plugin's package can add one")
		}
	case *settings.Plugin:
		if !o.Misspelt {
			c.exactlyOne(v, &v.Command, &v.Package, `"command" or "package"`)
		}
		if c.Has(&v.Package) {
			c.refuse("is for a plugin with a command", &v.Args, &v.Env, &v.SHA256)
		} else if c.known(&v.SHA256) && !sha256Hex.MatchString(v.SHA256) {
			c.errorf(&v.SHA256, "sha256 must be 64 hex digits")
		}
		if !slices.ContainsFunc(c.Origins, c.isPlugged) {
			o.Report(c.diags, diag.Warning, o.At, "it has no effect, as every type in the spec is built in")
		}
	}
}

func (c *checker) isPlugged(o *spec.Origin) bool {
	switch v := o.Field.(type) {
	case *settings.Source:
		return catalog.IsPlugged(v.Driver)
	case *settings.Store:
		return catalog.IsPlugged(v.Driver)
	}
	return catalog.IsPlugged(endpointOf(o).Driver)
}
