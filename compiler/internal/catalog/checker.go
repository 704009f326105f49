package catalog

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Checker reports mistakes in a spec. Its methods take pointers to the spec's fields, by which they find positions.
type Checker struct {
	*spec.Spec
	Diags *diag.List
}

// CheckDriver applies the rules of the driver that o has, if o is a source, an endpoint or a store.
func (c *Checker) CheckDriver(o *spec.Origin) {
	if driver, keys := At(o); driver.Check != nil {
		driver.Check(c, keys)
	}
}

// checks adapts a method for one type of keys to [Driver.Check].
func checks[K settings.Driver](check func(*Checker, K)) func(*Checker, settings.Driver) {
	return func(c *Checker, keys settings.Driver) { check(c, keys.(K)) }
}

// sourceOf returns the source that has keys.
func (c *Checker) sourceOf(keys settings.Driver) *settings.Source {
	return c.Of(keys).Field.(*settings.Source)
}

// isValid reports whether the spec sets field, and nothing has been reported about its shape.
func (c *Checker) isValid(field any) bool {
	o := c.Of(field)
	return o != nil && !o.Invalid
}

// Errorf reports an error at the value that field points to, which the spec must set.
func (c *Checker) Errorf(field any, format string, args ...any) *diag.Diagnostic {
	return c.Of(field).Errorf(c.Diags, format, args...)
}

// Warnf is [Checker.Errorf] for a warning.
func (c *Checker) Warnf(field any, format string, args ...any) *diag.Diagnostic {
	o := c.Of(field)
	return o.Report(c.Diags, diag.Warning, o.At, format, args...)
}

// Refuse reports an error at the key of each field that the spec sets. Its message follows the key's name.
func (c *Checker) Refuse(why string, fields ...any) { c.atKeys(diag.Error, why, fields) }

// Ignored is [Checker.Refuse] for keys that are allowed and do nothing.
func (c *Checker) Ignored(why string, fields ...any) {
	c.atKeys(diag.Warning, "has no effect "+why, fields)
}

func (c *Checker) atKeys(severity diag.Severity, why string, fields []any) {
	for _, field := range fields {
		if o := c.Of(field); o != nil {
			o.Report(c.Diags, severity, o.KeyAt, "%s %s", o.Key.Name, why)
		}
	}
}

// ExactlyOne reports unless the struct that holder points to sets one of two fields.
func (c *Checker) ExactlyOne(holder, a, b any, both string) {
	switch {
	case c.Has(a) && c.Has(b):
		c.Refuse("cannot be set beside "+c.Of(a).Key.Name, b)
	case !c.Has(a) && !c.Has(b):
		c.Errorf(holder, "needs %s", both)
	}
}

// oneOfTwo is [Checker.ExactlyOne], unless a misspelling may be why both are missing.
func (c *Checker) oneOfTwo(holder, a, b any, both string) {
	if !c.Of(holder).Misspelt {
		c.ExactlyOne(holder, a, b, both)
	}
}

// Needs reports unless the struct that holder points to sets field, whose name is key.
// Needs reports unless the struct that holder points to sets field, whose key is named.
func (c *Checker) Needs(holder, field any, what, key string) {
	if !c.Has(field) && !c.Of(holder).Misspelt {
		c.Errorf(holder, "%s needs %q", what, key)
	}
}

// isOff reports whether a switch is certainly false.
func (c *Checker) isOff(field *bool) bool { return !*field && (!c.Has(field) || c.Known(field)) }

// nativeBatch warns of a format on a destination whose protocol has batches of its own.
func (c *Checker) nativeBatch(keys settings.Driver) {
	if d, ok := c.Of(keys).Field.(*settings.Destination); ok && d.Batch != nil && d.Batch.Format == "json_array" && len(d.Fallback) == 0 {
		c.Ignored("on type "+d.Type+", which has batches of its own", &d.Batch.Format)
	}
}

// lastingState wants a store for what a source must remember: the one that name points to, or else the first.
func (c *Checker) lastingState(field any, name *string, what, ifForgotten string) {
	if len(c.Stores) == 0 && !c.Has(name) {
		c.Errorf(field, "%s need a store, or %s", what, ifForgotten).
			Helpf(`add "stores: [{name: state, type: redis, addr: localhost:6379}]", or one of type memory to forget on purpose`)
	}
	if len(c.Stores) > 1 && !c.Has(name) {
		if _, forgets := c.Stores[0].Driver.(*settings.MemoryStore); forgets {
			c.Errorf(field, "%s would go to the first store, which is in memory, so %s", what, ifForgotten).
				Helpf("name the store in state_store")
		}
	}
}

// foreignWildcards reports the wildcards of another broker, with which a source would get nothing.
func (c *Checker) foreignWildcards(field *string, separator, help string, wildcards ...string) {
	for level := range strings.SplitSeq(*field, separator) {
		if slices.Contains(wildcards, level) && c.Has(field) {
			c.Errorf(field, "%s is no wildcard here, and would match only itself", level).Help = help
			return
		}
	}
}

// brokerName checks a string or template, if the spec spells it out.
func (c *Checker) brokerName(label string, field any, check func(string) error) {
	if !c.Known(field) {
		return
	}
	text := c.Of(field).Text
	if _, isTemplate := field.(*settings.Template); isTemplate && !tmpl.Literal(text) {
		return
	}
	if err := check(text); err != nil {
		c.Errorf(field, "%s %v", label, err)
	}
}
