package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/iprange"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// inbound applies the rules of listeners and their auth to a value.
func (c *checker) inbound(o *spec.Origin) {
	switch v := o.Field.(type) {
	case *settings.Source:
		if l, ok := v.Driver.(*settings.HTTPListen); ok {
			c.tlsServer(v, &l.TLS, v.Type == "https")
		}
	case **settings.Auth:
		c.auth(*v)
	case **settings.WebhookAuth:
		c.webhook(*v)
	}
}

// tlsServer checks the key tls of a source whose type may demand it.
func (c *checker) tlsServer(s *settings.Source, field **settings.TLS, demanded bool) {
	o, t := c.Of(field), *field
	switch {
	case o == nil && demanded && !c.Of(s).Misspelt:
		c.errorf(&s.Type, "type %s needs tls with cert_file and key_file", s.Type).Helpf("behind a proxy that ends TLS, use type http")
	case o == nil || o.Invalid || o.Misspelt:
	case t.CertFile == "" && t.KeyFile == "" && (demanded || t.On() || c.mayBeEnabled(t)):
		c.errorf(field, "a listener's tls needs cert_file and key_file")
	case demanded && t.Enabled != nil && !*t.Enabled && t.CertFile != "" && withoutReferences(c.Of(&t.CertFile)) == "":
		c.refuse("could turn TLS off, which type "+s.Type+" does not allow", &t.Enabled)
	default:
		c.ignored("on a listener", &t.ServerName, &t.InsecureSkipVerify)
		c.refuse("does not verify a listener's callers; client_ca_file does", &t.CAFile)
	}
}

func (c *checker) mayBeEnabled(t *settings.TLS) bool {
	o := c.Of(&t.Enabled)
	return o != nil && o.Uses != nil
}

func (c *checker) auth(a *settings.Auth) {
	methods := []any{&a.Bearer, &a.APIKey, &a.JWT, &a.HMAC, &a.Webhook}
	if o := c.Of(&a.IPAllow); o != nil && !o.Invalid && len(a.IPAllow) == 0 {
		o.Errorf(c.diags, "ip_allow must not be empty").Helpf("list who may connect, or remove the key to allow any address")
	} else if o == nil && !c.Of(a).Misspelt {
		if c.ignored("without ip_allow", &a.TrustedProxies); !slices.ContainsFunc(methods, c.Has) {
			c.errorf(a, "auth has no method, and would let everyone in").Helpf("set bearer, api_key, jwt, hmac, webhook or ip_allow")
		}
	}
	if a.JWT != nil && !c.Has(&a.JWT.Audience) && !c.Of(&a.JWT).Misspelt {
		c.errorf(&a.JWT, "jwt needs audience, or the issuer's tokens for any other service would pass").
			Helpf(`add audience: NAME, with this service's name at the issuer; audience: "*" takes any`)
	}
	if a.Bearer != nil {
		c.refuse("cannot be set beside bearer, as both read the Authorization header", &a.JWT)
	}
	for _, entries := range [][]string{a.IPAllow, a.TrustedProxies} {
		for i, text := range entries {
			o := c.Of(&entries[i])
			if _, err := iprange.Parse(text); err != nil && o != nil && !o.Invalid && o.Uses == nil {
				o.Errorf(c.diags, "%s: %v", o.Key.Name, err)
			}
		}
	}
}

func (c *checker) webhook(w *settings.WebhookAuth) {
	if w.Provider == "" { // already reported
		return
	}
	if timed := []string{"stripe", "slack", "standard"}; !slices.Contains(timed, w.Provider) {
		c.refuse("is only for the providers that sign a time: "+strings.Join(timed, ", "), &w.Tolerance)
	}
	if w.Provider != "twilio" {
		c.refuse("is only for the provider twilio", &w.URL)
	}
}

// sameTLS reports whether two listeners can share a port.
func sameTLS(a, b *settings.TLS) bool {
	files := func(t *settings.TLS) (paths [3]string) {
		if t != nil {
			paths = [...]string{t.CertFile, t.KeyFile, t.ClientCAFile}
		}
		return paths
	}
	return files(a) == files(b)
}
