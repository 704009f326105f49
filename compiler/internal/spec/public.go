package spec

import (
	"cmp"
	"slices"
	"strings"
)

// Public returns a value as a report may print it: a URL without its path, and no credential that was written out.
func (s *Spec) Public(o *Origin) string {
	switch {
	case o.node.kind != scalarNode:
		return masked
	case o.Key.Is == "url" || o.Key.Name == "endpoint":
		return s.Mask(Authority(o.publicText(s)))
	}
	return s.Mask(o.publicText(s))
}

// Credentials returns the parts of a scalar that are a credential, as they were written.
func (o *Origin) Credentials() (parts []string) {
	for _, span := range o.secretSpans() {
		parts = append(parts, o.Text[span.From:span.To])
	}
	return parts
}

// Mask hides in text each credential of three bytes or more that the spec writes out.
func (s *Spec) Mask(text string) string {
	var literals []string
	for _, o := range s.LiteralCredentials() {
		for _, part := range o.Credentials() {
			literals = append(literals, harmless.Split(part, -1)...)
		}
		for _, use := range o.Uses {
			if s.IsCredential(use.Ref) {
				literals = append(literals, use.Default)
			}
		}
	}
	slices.SortFunc(literals, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, literal := range literals {
		if len(literal) >= 3 {
			text = strings.ReplaceAll(text, literal, masked)
		}
	}
	return text
}
