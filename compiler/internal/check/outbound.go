package check

import (
	"net/http"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) forwardHeaders(globs []string) {
	for i, glob := range globs {
		o := c.Of(&globs[i])
		switch name := message.CanonicalName(glob); {
		case o == nil || o.Invalid:
		case !message.ValidName(strings.ReplaceAll(glob, "?", "*")):
			o.Errorf(c.Diags, "forward_headers takes one name to an item, in which * stands for any text").Helpf("write it as in [Authorization, X-Tenant-*]")
		case hop.KindOf(name) == hop.Connection:
			o.Errorf(c.Diags, "%s describes one connection, and cannot be passed on", name)
		}
	}
}

func (c *checker) oauth2(s *settings.OAuth2) {
	for i, param := range s.Params {
		if slices.Contains([]string{"grant_type", "client_id", "client_secret"}, param.Name) {
			c.Errorf(&s.Params[i].Name, "params cannot set %s, which oauth2 sends itself", param.Name)
		}
	}
}

func (c *checker) sign(s *settings.Sign) {
	if s.Scheme == "standard" {
		c.Ignored("with scheme: standard", &s.Header, &s.Algo, &s.Prefix, &s.Encoding, &s.TimestampHeader)
		return
	}
	if !c.Has(&s.Scheme) || c.Known(&s.Scheme) {
		c.Refuse("needs scheme: standard, whose header can hold several signatures", &s.PreviousSecret)
	}
	if strings.EqualFold(s.TimestampHeader, s.WithDefaults().Header) {
		c.Errorf(&s.TimestampHeader, "timestamp_header cannot be the header of the signature")
	}
}

func (c *checker) enrich(e *settings.Enrich) {
	c.into(&e.Into)
	if e.Method == http.MethodPost {
		c.Refuse("cannot be used with POST, whose answer depends on the body", &e.Cache)
	}
}
