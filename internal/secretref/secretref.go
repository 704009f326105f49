// Package secretref parses the text that says where a secret comes from, and fetches it.
package secretref

import (
	"errors"
	"strings"
)

// A Ref is one place to look: env:NAME, or SCHEME://LOCATION.
type Ref struct{ Scheme, Location string }

func (r Ref) String() string {
	if r.Scheme == "env" {
		return "env:" + r.Location
	}
	return r.Scheme + "://" + r.Location
}

// Parse splits a chain of references at its commas. Its error does not quote
// the chain, which may be a secret written there by mistake.
func Parse(chain string) ([]Ref, error) {
	var refs []Ref
	for text := range strings.SplitSeq(chain, ",") {
		scheme, location, _ := strings.Cut(strings.TrimSpace(text), ":")
		if location = strings.TrimPrefix(location, "//"); scheme == "" || location == "" {
			return nil, errors.New("must say where to find the secret, such as env:NAME or file:///run/secrets/name")
		}
		refs = append(refs, Ref{scheme, location})
	}
	return refs, nil
}

// Expand replaces each ${NAME} in the location from vars, and returns the names that vars lacks.
func (r Ref) Expand(vars map[string]string) (_ Ref, missing []string) {
	var b strings.Builder
	for rest := r.Location; ; {
		before, after, _ := strings.Cut(rest, "${")
		name, tail, closed := strings.Cut(after, "}")
		if !closed {
			return Ref{r.Scheme, b.String() + rest}, missing
		}
		text, ok := vars[name]
		if !ok {
			missing = append(missing, name)
		}
		b.WriteString(before + text)
		rest = tail
	}
}
