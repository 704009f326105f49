package plan

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// outboundOptions returns what a client's constructor takes after its keys.
func (p *planner) outboundOptions(keys settings.Driver) []Node {
	switch keys := keys.(type) {
	case *settings.HTTP:
		// A request passes these in order, and a signature covers the compressed bytes.
		options := p.guard(&keys.URL)
		if keys.Compression == "gzip" {
			options = append(options, call(p.link("outbound/compress", "Gzip", &keys.Compression)))
		}
		options = append(options, p.credentials(keys.TLS, keys.OAuth2)...)
		if keys.Sign != nil {
			options = append(options, p.feature("outbound/sign", keys.Sign))
		}
		return options
	case *settings.HTTPPoll:
		var splitter Node
		if keys.Split != "" {
			splitter = call(p.link("driver/split", "JQ", &keys.Split), p.function(&keys.Split))
		}
		return append([]Node{orNil(splitter)}, p.credentials(keys.TLS, keys.OAuth2)...)
	}
	return nil
}

func (p *planner) credentials(tls *settings.TLS, oauth2 *settings.OAuth2) (options []Node) {
	if tls != nil {
		options = append(options, p.feature("outbound/clienttls", tls))
	}
	if oauth2 != nil {
		options = append(options, p.feature("outbound/oauth2", oauth2))
	}
	return options
}

// guard returns the egress guard if a URL depends on the message.
func (p *planner) guard(target *settings.Template) []Node {
	if tmpl.Literal(target.Text) {
		return nil
	}
	return []Node{call(p.link("outbound/egress", "New", target), p.arguments(&p.Spec.Egress))}
}

func (p *planner) enrich(e *settings.Enrich) Node {
	return call(p.link("transform/enrich", "Step", e), append([]Node{p.arguments(e)}, p.guard(&e.URL)...)...)
}
