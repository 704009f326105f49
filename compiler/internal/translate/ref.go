package translate

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
)

// A Ref is {{env.Name}}, {{env.Name:-Default}} or {{secrets.Name}}. Its value is known
// only when the relay starts, and is data: it is never parsed as part of an expression.
type Ref struct {
	Secret bool
	Name   string
	// Default stands in for a variable that is unset or empty, if HasDefault is set.
	Default    string
	HasDefault bool
}

// Ident returns the name of the Go parameter that holds the value.
func (r Ref) Ident() string {
	switch {
	case r.Secret:
		return "secret_" + r.Name
	case r.HasDefault: // one variable may have several
		return fmt.Sprintf("env_%s_or_%x", r.Name, crc32.ChecksumIEEE([]byte(r.Default)))
	}
	return "env_" + r.Name
}

func (r Ref) String() string {
	switch {
	case r.Secret:
		return "{{secrets." + r.Name + "}}"
	case r.HasDefault:
		return "{{env." + r.Name + ":-" + r.Default + "}}"
	}
	return "{{env." + r.Name + "}}"
}

// A Need is what the value of a reference must be for its expression to work.
type Need uint8

// Of two needs of one reference, the later in this list counts.
const (
	NeedsText Need = iota + 1 // it is not empty
	NeedsNumber
	NeedsBool
)

// Needs are those of the references in one expression.
type Needs map[Ref]Need

// Add notes a need of ref.
func (n Needs) Add(ref Ref, need Need) {
	if !ref.Secret { // a secret is never empty, and is always text
		n[ref] = max(n[ref], need)
	}
}

// A Use is one place where a reference stands.
type Use struct {
	Ref
	At Span
}

// RefPattern matches a reference. A default holds nothing that could end the
// reference, or a string around it.
const RefPattern = `\{\{\s*(?:secrets\.([A-Za-z_]\w*)|env\.([A-Za-z_]\w*)(:-[^{}"'\x60\\\r\n]*?)?)\s*\}\}`

var refPattern = regexp.MustCompile(RefPattern)

// Uses returns the references in text, in order.
func Uses(text string) []Use {
	var uses []Use
	for _, m := range refPattern.FindAllStringSubmatchIndex(text, -1) {
		ref := Ref{Secret: m[2] >= 0, Name: text[max(m[2], m[4]):max(m[3], m[5])], HasDefault: m[6] >= 0}
		if ref.HasDefault {
			ref.Default = text[m[6]+len(":-") : m[7]]
		}
		uses = append(uses, Use{ref, Span{m[0], m[1]}})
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
