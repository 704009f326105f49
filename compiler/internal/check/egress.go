package check

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/escape"
	"github.com/hikyakuc/hikyakuc/internal/netrule"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) egress(e *settings.Egress) {
	for i, entry := range e.Allow {
		if o := c.Of(&e.Allow[i]); !o.Invalid && o.Uses == nil {
			if err := new(netrule.Egress).Allow(entry); err != nil {
				o.Errorf(c.Diags, "an item of allow %v", err)
			}
		}
	}
	guarded := func(o *spec.Origin) bool {
		_, isTemplate := o.Field.(*settings.Template)
		return isTemplate && o.Key.Is == "url" && !tmpl.Literal(o.Text)
	}
	if !slices.ContainsFunc(c.Origins, guarded) {
		c.Ignored("while no url depends on the message", e)
	}
}

// fixedDomain matches a host of which a message chooses only a subdomain.
var fixedDomain = regexp.MustCompile(`\}\}[\w-]*(\.[\w-]+){2,}(:\d+)?$`)

// sendsCredential reports whether the requests of a client carry something that their receiver could use again.
func sendsCredential(client *spec.Origin) bool {
	for _, key := range []string{"url", "headers"} {
		for o := range client.Child(key).All() {
			// A secret in a URL may be just its host.
			hasSecret := key == "headers" && slices.ContainsFunc(o.Uses, func(u translate.Use) bool { return u.Secret })
			if hasSecret || o.Credentials() != nil {
				return true
			}
		}
	}
	return client.Child("oauth2") != nil
}

// templatedURL reports if the guard would let a message choose any host, or refuse every message.
func (c *checker) templatedURL(o *spec.Origin) {
	const unknown = "\x00"
	text := o.Text
	for _, use := range slices.Backward(o.Uses) {
		text = text[:use.At.From] + unknown + text[use.At.To:]
	}
	if strings.HasPrefix(text, unknown) { // a reference that opens a URL supplies its host
		text = "http://" + text
	}
	fixed, _, _ := strings.Cut(text, "{{")
	if escape.Start.After(fixed) < escape.Path {
		if ofTable := strings.Contains(text, ".row") && !readsMessage.MatchString(text); len(c.Egress.Allow) == 0 && !ofTable {
			severity := diag.Warning
			fault := "a message chooses the host of url, and may choose any"
			if sendsCredential(o.Parent) && !fixedDomain.MatchString(spec.Authority(text)) {
				severity = diag.Error
				fault = "a message chooses the host of url, so its sender could have the relay's credential sent to any"
			}
			o.Report(c.Diags, severity, o.At, "%s", fault).Helpf("list the hosts that it may reach in egress.allow")
		}
		return
	}
	fixed, _, _ = strings.Cut(fixed, unknown)
	if u, err := url.Parse(fixed); err == nil && u.Hostname() != "" && escape.Start.After(fixed) >= escape.Path {
		if err := c.refusal(u.Hostname()); err != nil {
			o.Report(c.Diags, diag.Warning, o.At, "the egress guard will refuse every message: %s %v", u.Hostname(), err)
		}
	}
}

// refusal returns what the guard is sure to say of host, without a look-up.
func (c *checker) refusal(host string) error {
	rules := netrule.Egress{AllowPrivate: c.Egress.AllowPrivate}
	if o := c.Of(&c.Egress.AllowPrivate); o != nil && (o.Invalid || o.Uses != nil) {
		rules.AllowPrivate = true
	}
	if slices.ContainsFunc(c.Egress.Allow, func(entry string) bool { return rules.Allow(entry) != nil }) {
		return nil // it has a reference, or has been reported
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return rules.Check(host, addr)
	}
	if strings.EqualFold(host, "localhost") && rules.Check(host, netip.IPv6Loopback()) != nil {
		return rules.Check(host, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	return rules.CheckHost(host)
}
