// Package spec reads YAML files into the structs of package settings.
//
// It reports what is wrong with one value taken alone, and leaves what concerns
// several to package check. Where each value stood, and the references in it,
// are kept beside the structs and found by the address of the field.
package spec

import (
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Spec is a loaded spec. It must not be copied, nor its slices grown.
type Spec struct {
	settings.Spec
	// Files are those that the user named, less any that another includes.
	Files []*diag.File
	// Weights are those of the learned routers, once they have been read.
	Weights map[*settings.Router]Weights
	// Origins holds every value that was written, parents before children.
	Origins []*Origin

	files        fileSet
	places       map[string]string // the paths for [Spec.Place], by the name of a file
	picks        map[*settings.Route][]*Origin
	byField      map[any]*Origin
	destinations map[string]*settings.Destination
	credentials  map[string]bool // the variables that are used as one
}

// An Origin is where a value came from.
type Origin struct {
	// Field points to where the value was put.
	Field any
	// Key describes it. For an item of a list or map, that is the list's key.
	Key      Key
	Path     string // such as routes[0].to[1]
	Parent   *Origin
	Children []*Origin
	// Kind and Name say what it belongs to, such as route "orders". Either may be empty.
	Kind, Name string
	// At is the value, and KeyAt its key if it has one.
	At, KeyAt diag.Pos
	// Text is a scalar as written, and Uses are the references in it.
	Text string
	Uses []translate.Use
	// Invalid marks a value that has been reported, and is left zero.
	Invalid bool
	// Misspelt marks a mapping with an unknown key that is near a known one,
	// which may be why that one is missing.
	Misspelt bool

	node *node
}

// Of returns the origin of the value that field points to, or nil if the spec did not set it.
func (s *Spec) Of(field any) *Origin { return s.byField[field] }

// Has reports whether the spec sets the value that field points to.
func (s *Spec) Has(field any) bool { return s.byField[field] != nil }

// Owner returns what the value belongs to, as messages name it.
func (o *Origin) Owner() string {
	if o.Name == "" {
		return o.Kind
	}
	return fmt.Sprintf("%s %q", o.Kind, o.Name)
}

// Errorf reports an error at the value, naming its owner.
func (o *Origin) Errorf(l *diag.List, format string, args ...any) *diag.Diagnostic {
	return o.Report(l, diag.Error, o.At, format, args...)
}

// Report reports a fault of the value at a position of the caller's choice.
func (o *Origin) Report(l *diag.List, severity diag.Severity, at diag.Pos, format string, args ...any) *diag.Diagnostic {
	prefix := ""
	if o.Kind != "" {
		prefix = o.Owner() + ": "
	}
	d := l.Addf(severity, at, "%s%s", prefix, fmt.Sprintf(format, args...))
	d.HideSource = o.Path == "secrets" || strings.HasPrefix(o.Path, "secrets.") // someone may have pasted the secret itself
	return d
}

// Within returns the position of a range of the scalar's text.
func (o *Origin) Within(s translate.Span) diag.Pos {
	if o.node.kind != scalarNode {
		return o.At
	}
	from := o.node.offset(s.From)
	return diag.Pos{File: o.At.File, From: from, To: max(o.node.offset(s.To-1)+1, from)}
}

// Label names the value as a user would: its key, or for an item of a map, the entry's name too.
func (o *Origin) Label() string {
	if o.Parent != nil && o.Parent.Field != nil && IsMap(reflect.TypeOf(o.Parent.Field).Elem()) {
		return o.Key.Name + strings.TrimPrefix(o.Path, o.Parent.Path)
	}
	return o.Key.Name
}

// Child returns the value of a key of the mapping o, or nil.
func (o *Origin) Child(key string) *Origin {
	if i := slices.IndexFunc(o.Children, func(child *Origin) bool { return child.Key.Name == key }); i >= 0 {
		return o.Children[i]
	}
	return nil
}

// PublicSteps returns how many transforms come before the first
// that may put a credential in the message.
func (s *Spec) PublicSteps(steps []settings.Transform) int {
	for i := range steps {
		t := &steps[i]
		for _, field := range []any{&t.JQ, &t.Template, &t.Headers, &t.Attributes, &t.Split, &t.ContentType} {
			if o := s.Of(field); o != nil && s.usesCredential(o) {
				return i
			}
		}
	}
	return len(steps)
}

// Destination returns the destination with a name, or nil.
func (s *Spec) Destination(name string) *settings.Destination {
	if s.destinations == nil {
		s.destinations = map[string]*settings.Destination{}
		for i := range slices.Backward(s.Destinations) {
			s.destinations[s.Destinations[i].Name] = &s.Destinations[i]
		}
	}
	return s.destinations[name]
}

// Chain returns d and its fallbacks, in the order tried.
func (s *Spec) Chain(d *settings.Destination) (chain []*settings.Destination) {
	var visit func(*settings.Destination)
	visit = func(d *settings.Destination) {
		if d != nil && !slices.Contains(chain, d) {
			chain = append(chain, d)
			for _, name := range d.Fallback {
				visit(s.Destination(name))
			}
		}
	}
	visit(d)
	return chain
}

// All iterates over o and every value inside it. o may be nil.
func (o *Origin) All() iter.Seq[*Origin] {
	return func(yield func(*Origin) bool) { o.walk(yield) }
}

func (o *Origin) walk(yield func(*Origin) bool) bool {
	return o == nil || yield(o) && !slices.ContainsFunc(o.Children, func(child *Origin) bool { return !child.walk(yield) })
}

// Picks returns the values by which a route names destinations.
func (s *Spec) Picks(r *settings.Route) []*Origin {
	names, known := s.picks[r]
	if known {
		return names
	}
	for o := range s.Of(r).All() {
		if _, isName := o.Field.(*string); isName && o.Key.Is == "destination" && s.Destination(o.Text) != nil {
			names = append(names, o)
		}
	}
	if s.picks == nil {
		s.picks = map[*settings.Route][]*Origin{}
	}
	s.picks[r] = slices.Clip(names)
	return s.picks[r]
}

// DropSecrets forgets the secrets that are not wanted, as if they had never been declared, and returns their names.
func (s *Spec) DropSecrets(wanted func(name string) bool) (dropped []string) {
	section, declared := s.Of(&s.Secrets), s.Secrets
	if section == nil {
		return nil
	}
	gone := map[*Origin]bool{}
	s.Secrets, section.Children = make(settings.Map[string], 0, len(declared)), nil
	for i, secret := range declared {
		name, ref := s.Of(&declared[i].Name), s.Of(&declared[i].Value)
		if !wanted(secret.Name) {
			dropped, gone[name], gone[ref] = append(dropped, secret.Name), true, true
			continue
		}
		s.Secrets = append(s.Secrets, secret)
		section.Children = append(section.Children, name, ref)
		kept := &s.Secrets[len(s.Secrets)-1]
		name.Field, ref.Field = &kept.Name, &kept.Value
		s.byField[name.Field], s.byField[ref.Field] = name, ref
	}
	if len(s.Secrets) == 0 {
		gone[section] = true
		delete(s.byField, section.Field)
	}
	isGone := func(o *Origin) bool { return gone[o] }
	s.Origins, section.Parent.Children = slices.DeleteFunc(s.Origins, isGone), slices.DeleteFunc(section.Parent.Children, isGone)
	return dropped
}

var authority = regexp.MustCompile(`^([^/{]*://)?(?:(?:\{\{.*?\}\}|[^/?#{])*@)?((?:\{\{.*?\}\}|[^/?#{])*)`)

// Authority returns a URL as written, less its credentials and all after its host and port.
func Authority(url string) string {
	m := authority.FindStringSubmatch(strings.TrimSpace(url))
	return m[1] + m[2]
}

// WithoutReferences returns the part of a scalar that is known at compile time.
func (o *Origin) WithoutReferences() string {
	text := o.Text
	for _, use := range slices.Backward(o.Uses) {
		text = text[:use.At.From] + text[use.At.To:]
	}
	return text
}

// Known reports whether the spec gives field a valid value with no reference in it.
func (s *Spec) Known(field any) bool {
	o := s.Of(field)
	return o != nil && !o.Invalid && o.Uses == nil
}
