package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
)

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c *checker) secrets() {
	for i := range c.Secrets {
		name, ref := c.Of(&c.Secrets[i].Name), c.Of(&c.Secrets[i].Value)
		c.declare("secret", name)
		if !identifier.MatchString(name.Text) && !name.Invalid {
			name.Errorf(c.Diags, "secret name %q must be letters, digits and underscores, and not start with a digit", name.Text)
		}
		if ref.Invalid {
			continue
		}
		// The report points at the name, as the text may be the secret itself.
		refs, err := secretref.Parse(ref.Text)
		if err != nil {
			name.Errorf(c.Diags, "secret %q %v", name.Text, err)
		}
		for _, r := range refs {
			if schemes := []string{"env", "file", "vault"}; !slices.Contains(schemes, r.Scheme) {
				name.Errorf(c.Diags, "secret %q has a reference of an unknown kind", name.Text).Help = diag.DidYouMean(r.Scheme, schemes)
			} else if _, err := secretref.ParseVault(r.Location); r.Scheme == "vault" && err != nil && !strings.Contains(r.Location, "${") {
				name.Errorf(c.Diags, "secret %q: %v", name.Text, err)
			}
		}
	}
}
