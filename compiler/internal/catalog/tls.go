package catalog

import (
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// tlsServer checks the key tls of a source whose type may demand it.
func (c *Checker) tlsServer(s *settings.Source, field **settings.TLS, demanded bool) {
	o, t := c.Of(field), *field
	switch {
	case o == nil && demanded && !c.Of(s).Misspelt:
		c.Errorf(&s.Type, "type %s needs tls with cert_file and key_file", s.Type).Helpf("behind a proxy that ends TLS, use type http")
	case o == nil || o.Invalid || o.Misspelt:
	case t.CertFile == "" && t.KeyFile == "" && (demanded || t.On() || c.mayBeEnabled(t)):
		c.Errorf(field, "a listener's tls needs cert_file and key_file")
	case demanded && t.Enabled != nil && !*t.Enabled && t.CertFile != "" && c.Of(&t.CertFile).WithoutReferences() == "":
		c.Refuse("could turn TLS off, which type "+s.Type+" does not allow", &t.Enabled)
	default:
		c.Ignored("on a listener", &t.ServerName, &t.InsecureSkipVerify)
		c.Refuse("does not verify a listener's callers; client_ca_file does", &t.CAFile)
	}
}

func (c *Checker) mayBeEnabled(t *settings.TLS) bool {
	o := c.Of(&t.Enabled)
	return o != nil && o.Uses != nil
}

func (c *Checker) tlsClient(t *settings.TLS) {
	if t != nil {
		c.Ignored("on a client", &t.ClientCAFile)
	}
}

func (c *Checker) unsigned(a *settings.Auth) {
	if a != nil {
		c.Refuse("signs one body, and so is only for type http", &a.HMAC, &a.Webhook, &a.SNS)
	}
}
