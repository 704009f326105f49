package plan

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Engine is the library that moves the bytes of one http listener or destination.
type Engine struct {
	Origin *spec.Origin
	// Standard says why it is net/http. If it is empty, it is fasthttp.
	Standard string
}

// engine returns the package that has the constructor for keys, which is pkg unless fasthttp will do.
func (p *planner) engine(pkg string, keys settings.Driver) string {
	e := Engine{Origin: p.Spec.Of(keys)}
	switch keys := keys.(type) {
	case *settings.HTTPListen:
		e.Standard = p.sharesWithStream(keys.Listen)
	case *settings.HTTP:
		if !tmpl.Literal(keys.URL.Text) {
			e.Standard = "each message chooses its URL, behind the egress guard"
		}
	default:
		return pkg
	}
	if p.StandardHTTP {
		e.Standard = "--http=std asks for it"
	}
	p.Engines = append(p.Engines, e)
	if e.Standard != "" {
		return pkg
	}
	return "httpfast"
}

// sharesWithStream looks for another kind of listener on the address. If only
// the environment makes two addresses the same, the port finds that out itself.
func (p *planner) sharesWithStream(address string) string {
	for _, o := range p.Spec.Origins {
		if o.Key.Name != "listen" || o.Text != address || o.Parent.Kind == "" {
			continue
		}
		if source, ok := o.Parent.Field.(*settings.Source); !ok || !strings.HasPrefix(source.Type, "http") {
			return "it shares its port with " + o.Owner() + ", which streams"
		}
	}
	return ""
}
