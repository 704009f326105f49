package translate

import (
	"regexp"
	"slices"
)

// A Ref is {{env.Name}} or {{secrets.Name}}. Its value is known only when the
// relay starts, and is data: it is never parsed as part of an expression.
type Ref struct {
	Secret bool
	Name   string
}

// Ident returns the name of the Go parameter that holds the value.
func (r Ref) Ident() string {
	if r.Secret {
		return "secret_" + r.Name
	}
	return "env_" + r.Name
}

func (r Ref) String() string {
	if r.Secret {
		return "{{secrets." + r.Name + "}}"
	}
	return "{{env." + r.Name + "}}"
}

// A Use is one place where a reference stands.
type Use struct {
	Ref
	At Span
}

var refPattern = regexp.MustCompile(`\{\{\s*(env|secrets)\.([A-Za-z_][A-Za-z0-9_]*)\s*\}\}`)

// Uses returns the references in text, in order.
func Uses(text string) []Use {
	var uses []Use
	for _, m := range refPattern.FindAllStringSubmatchIndex(text, -1) {
		uses = append(uses, Use{Ref{text[m[2]:m[3]] == "secrets", text[m[4]:m[5]]}, Span{m[0], m[1]}})
	}
	return uses
}

// Distinct returns the references of uses, each once, in order of first use.
func Distinct(uses []Use) []Ref {
	var refs []Ref
	for _, use := range uses {
		if !slices.Contains(refs, use.Ref) {
			refs = append(refs, use.Ref)
		}
	}
	return refs
}
