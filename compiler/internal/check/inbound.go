package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/netrule"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) auth(a *settings.Auth) {
	methods := []any{&a.Bearer, &a.APIKey, &a.JWT, &a.HMAC, &a.Webhook, &a.SNS}
	if o := c.Of(&a.IPAllow); o != nil && !o.Invalid && len(a.IPAllow) == 0 {
		o.Errorf(c.Diags, "ip_allow must not be empty").Helpf("list who may connect, or remove the key to allow any address")
	} else if o == nil && !c.Of(a).Misspelt {
		c.Ignored("without ip_allow", &a.TrustedProxies)
		if !slices.ContainsFunc(methods, c.Has) {
			c.Errorf(a, "auth has no method, and would let everyone in").Helpf("set bearer, api_key, jwt, hmac, webhook, sns or ip_allow")
		}
	}
	if a.JWT != nil && !c.Has(&a.JWT.Audience) && !c.Of(&a.JWT).Misspelt {
		c.Errorf(&a.JWT, "jwt needs audience, or the issuer's tokens for any other service would pass").
			Helpf(`add audience: NAME, with this service's name at the issuer; audience: "*" takes any`)
	}
	if a.SNS != nil {
		c.snsTopics(a.SNS)
	}
	if a.Bearer != nil {
		c.Refuse("cannot be set beside bearer, as both read the Authorization header", &a.JWT)
	}
	for _, entries := range [][]string{a.IPAllow, a.TrustedProxies} {
		for i, text := range entries {
			o := c.Of(&entries[i])
			if _, err := netrule.ParseRange(text); err != nil && o != nil && !o.Invalid && o.Uses == nil {
				o.Errorf(c.Diags, "%s: %v", o.Key.Name, err)
			}
		}
	}
}

func (c *checker) snsTopics(s *settings.SNSAuth) {
	for i, topic := range s.Topics {
		o := c.Of(&s.Topics[i])
		if _, ok := settings.SNSEndpoint(topic); !ok && o != nil && !o.Invalid && o.Uses == nil {
			o.Errorf(c.Diags, "topics: %q is not the ARN of a topic", topic).Helpf("write arn:aws:sns:REGION:ACCOUNT:NAME")
		}
	}
}

func (c *checker) webhook(w *settings.WebhookAuth) {
	if w.Provider == "" { // already reported
		return
	}
	if timed := []string{"stripe", "slack", "zoom", "standard"}; !slices.Contains(timed, w.Provider) {
		c.Refuse("is only for the providers that sign a time: "+strings.Join(timed, ", "), &w.Tolerance)
	}
	if w.Provider != "twilio" {
		c.Refuse("is only for the provider twilio", &w.URL)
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

func (c *checker) tls(t *settings.TLS) {
	if (t.CertFile == "") != (t.KeyFile == "") && !c.Of(t).Misspelt {
		c.Errorf(t, "tls needs cert_file and key_file together")
	}
	if o := c.Of(&t.Enabled); o != nil && o.Uses == nil && !o.Invalid && !*t.Enabled && t.On() {
		c.Ignored("as false, since the other keys imply TLS", &t.Enabled)
	}
}
