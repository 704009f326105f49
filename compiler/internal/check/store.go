package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) store(s *settings.Store) {
	r, ok := s.Driver.(*settings.Redis)
	if !ok {
		return
	}
	var servers []any
	for _, field := range []any{&r.Addr, &r.Sentinel, &r.Cluster} {
		if o := c.Of(field); o != nil && (field != any(&r.Addr) || o.Text != "" || o.Invalid) {
			servers = append(servers, field)
		}
	}
	if len(servers) > 1 {
		c.refuse("cannot be set beside "+c.Of(servers[0]).Key.Name, servers[1])
	} else if servers == nil && !c.Of(s).Misspelt {
		c.errorf(s, `a redis store needs "addr", "sentinel" or "cluster"`)
	}
	if r.Cluster != nil && r.DB != 0 {
		c.refuse("must be 0 on a cluster", &r.DB)
	}
	if o := c.Of(&r.KeyPrefix); o != nil && strings.ContainsAny(withoutReferences(o), "{}") {
		o.Errorf(c.diags, "key_prefix must not hold braces, which Redis Cluster reads as a hash tag")
	}
	c.ignored("on a store", &r.Retry.RetryOn, &r.Retry.NeverOn, &r.Retry.RespectRetryAfter)
	c.tlsClient(r.TLS)
}

// withoutReferences returns the part of a scalar that is known at compile time.
func withoutReferences(o *spec.Origin) string {
	text := o.Text
	for _, use := range slices.Backward(o.Uses) {
		text = text[:use.At.From] + text[use.At.To:]
	}
	return text
}

func (c *checker) tls(t *settings.TLS) {
	if (t.CertFile == "") != (t.KeyFile == "") && !c.Of(t).Misspelt {
		c.errorf(t, "tls needs cert_file and key_file together")
	}
	if o := c.Of(&t.Enabled); o != nil && o.Uses == nil && !o.Invalid && !*t.Enabled && t.On() {
		c.ignored("as false, since the other keys imply TLS", &t.Enabled)
	}
}

func (c *checker) tlsClient(t *settings.TLS) {
	if t != nil {
		c.ignored("on a client", &t.ClientCAFile)
	}
}
