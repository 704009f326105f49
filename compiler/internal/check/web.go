package check

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"regexp"
)

// web applies the rules of WebSockets and event streams to a value.
func (c *checker) web(o *spec.Origin) {
	keys := endpointOf(o).Driver
	if s, ok := o.Field.(*settings.Source); ok {
		keys = s.Driver
		if l, ok := keys.(*settings.WebListen); ok {
			c.tlsServer(s, &l.TLS, s.Type == "wss")
		}
	}
	switch keys := keys.(type) {
	case *settings.WebListen:
		c.unsigned(keys.Auth)
	case *settings.SSE:
		c.unsigned(keys.Auth)
		c.tlsServer(new(settings.Source), &keys.TLS, false)
		c.origins(keys.AllowOrigins)
	case *settings.WSSubscribe:
		c.tlsClient(keys.TLS)
	case *settings.SSESubscribe:
		c.tlsClient(keys.TLS)
	case *settings.WS:
		c.tlsClient(keys.TLS)
	}
}

var origin = regexp.MustCompile(`^(\*|[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#*\s]+/?)$`)

func (c *checker) origins(allowed []string) {
	for i, text := range allowed {
		if o := c.Of(&allowed[i]); o != nil && !o.Invalid && o.Uses == nil && !origin.MatchString(text) {
			o.Errorf(c.diags, "allow_origins takes a scheme and a host, with no path or pattern").Helpf(`write it as in https://app.example.com, or "*" for any page`)
		}
	}
}

func (c *checker) unsigned(a *settings.Auth) {
	if a != nil {
		c.refuse("signs one body, and so is only for type http", &a.HMAC, &a.Webhook)
	}
}
