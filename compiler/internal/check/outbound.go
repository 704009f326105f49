package check

import (
	"net/http"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// outbound applies the rules of HTTP clients to a value.
func (c *checker) outbound(o *spec.Origin) {
	switch v := o.Field.(type) {
	case *settings.Source:
		c.client(v.Driver)
	case *settings.Destination:
		c.client(v.Driver)
		c.forwardHeaders(v.ForwardHeaders)
	case *settings.Member:
		c.client(v.Driver)
	case **settings.DeadLetter:
		c.client((*v).Driver)
	case **settings.OAuth2:
		c.oauth2(*v)
	case **settings.Sign:
		c.sign(*v)
	case **settings.Enrich:
		c.enrich(*v)
	case *settings.Egress:
		c.egress(v)
	}
}

func (c *checker) client(keys settings.Driver) {
	switch keys := keys.(type) {
	case *settings.HTTP:
		c.credentials(keys.URL.Text, &keys.TLS, keys.OAuth2, headerNamed(keys.Headers, "Authorization"))
		if name := headerNamed(keys.Headers, "Content-Encoding"); name != nil && keys.Compression == "gzip" {
			c.errorf(name, "Content-Encoding cannot be set beside compression, which sets it")
		}
	case *settings.HTTPPoll:
		c.credentials(keys.URL, &keys.TLS, keys.OAuth2, headerNamed(keys.Headers, "Authorization"))
		for i := range keys.Headers {
			c.literalHeader(c.Of(&keys.Headers[i].Value))
		}
	}
}

func (c *checker) forwardHeaders(globs []string) {
	for i, glob := range globs {
		o := c.Of(&globs[i])
		switch name := message.CanonicalName(glob); {
		case o == nil || o.Invalid:
		case !message.ValidName(strings.ReplaceAll(glob, "?", "*")):
			o.Errorf(c.diags, "forward_headers takes one name to an item, in which * stands for any text").Helpf("write it as in [Authorization, X-Tenant-*]")
		case hop.KindOf(name) == hop.Connection:
			o.Errorf(c.diags, "%s describes one connection, and cannot be passed on", name)
		}
	}
}

// headerNamed returns the name of the entry that sets a header, or nil.
func headerNamed[T any](headers settings.Map[T], name string) *string {
	for i := range headers {
		if strings.EqualFold(headers[i].Name, name) {
			return &headers[i].Name
		}
	}
	return nil
}

func (c *checker) credentials(target string, tls **settings.TLS, oauth2 *settings.OAuth2, authorization *string) {
	if c.tlsClient(*tls); strings.HasPrefix(target, "http://") && (oauth2 == nil || strings.HasPrefix(oauth2.TokenURL, "http://")) && (*tls).On() {
		c.refuse("would not be used, as the url starts with http://", tls)
	}
	if oauth2 != nil && authorization != nil {
		c.errorf(authorization, "Authorization cannot be set beside oauth2, which sets it")
	}
}

func (c *checker) oauth2(s *settings.OAuth2) {
	for i, param := range s.Params {
		if slices.Contains([]string{"grant_type", "client_id", "client_secret"}, param.Name) {
			c.errorf(&s.Params[i].Name, "params cannot set %s, which oauth2 sends itself", param.Name)
		}
	}
}

func (c *checker) sign(s *settings.Sign) {
	if s.Scheme == "standard" {
		c.ignored("with scheme: standard", &s.Header, &s.Algo, &s.Prefix, &s.Encoding, &s.TimestampHeader)
	} else if strings.EqualFold(s.TimestampHeader, s.WithDefaults().Header) {
		c.errorf(&s.TimestampHeader, "timestamp_header cannot be the header of the signature")
	}
}

func (c *checker) enrich(e *settings.Enrich) {
	if e.Into != "" && slices.Contains(strings.Split(e.Into, "."), "") {
		c.errorf(&e.Into, "into has an empty key").Helpf("write keys joined by dots, as in meta.customer")
	}
	if e.Method == http.MethodPost {
		c.refuse("cannot be used with POST, whose answer depends on the body", &e.Cache)
	}
}
