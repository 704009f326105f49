package check

import (
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) per(d *settings.Destination) {
	if k, ok := d.Driver.(*settings.HTTP); ok && k.Sign != nil {
		c.rowSecret(d, &k.Sign.Secret)
		c.rowSecret(d, &k.Sign.PreviousSecret)
	}
	if d.Per == nil {
		return
	}
	driver, _ := catalog.Destinations.Of(d.Type, d.Driver)
	switch _, isGroup := d.Driver.(*settings.Group); {
	case isGroup || driver.Stream:
		c.Refuse("cannot be set on type "+d.Type, &d.Per)
	case d.Shadow:
		c.Refuse("cannot be set on a shadow", &d.Per)
	case c.fellBackTo[d.Name]:
		c.Refuse("cannot be set on a fallback, which has no queue of its own", &d.Per)
	}
	c.Refuse("cannot be set beside per, where each key's messages leave the disk in the order that they came", &d.DeliverAt)
	if o := c.Of(&d.Per.Key); o != nil && !o.Invalid && tmpl.Literal(o.Text) {
		c.Errorf(&d.Per.Key, "key is the same for every message").Helpf(`name the customer, as in "{{.json.tenant}}"`)
	}
}

// rowSecret refuses a signing key that a message could choose.
func (c *checker) rowSecret(d *settings.Destination, secret *settings.Template) {
	o := c.Of(secret)
	if o == nil || o.Invalid || tmpl.Literal(o.Text) {
		return
	}
	if d.Per == nil || d.Per.Table == "" || !strings.Contains(o.Text, ".row") || readsMessage.MatchString(o.Text) {
		o.Errorf(c.Diags, "%s may be a template only of .row, beside per.table", o.Key.Name)
	}
}

var readsMessage = regexp.MustCompile(`[\s{(|$]\.(json|headers|attributes|bodyText|subject|query|id)\b`)
