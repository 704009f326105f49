package plan

import (
	"cmp"
	"reflect"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// resolveDefaults gives each key the value that the relay will use, by the relay's own code.
// It must come after the literals are made, which hold only what the spec says.
func (p *planner) resolveDefaults() {
	s := p.Spec
	for i := range s.Destinations {
		d := &s.Destinations[i]
		d.Timeout = cmp.Or(d.Timeout, s.Defaults.Timeout, driverTimeout(&d.Endpoint))
		d.Policy = d.Inherit(s.Defaults)
		if d.Per != nil {
			d.Concurrency = cmp.Or(d.Concurrency, settings.PerConcurrency)
		}
		d.Concurrency = cmp.Or(d.Concurrency, s.Server.WithDefaults().Workers)
	}
	setDefaults(reflect.ValueOf(&s.Spec))
}

// driverTimeout returns the longest default timeout that a driver of e has of its own, or 0.
func driverTimeout(e *settings.Endpoint) time.Duration {
	row, _ := catalog.Destinations.Of(e.Type, e.Driver)
	longest := row.Timeout
	if group, ok := e.Driver.(*settings.Group); ok {
		for i := range group.Members {
			longest = max(longest, driverTimeout(&group.Members[i].Endpoint))
		}
	}
	return longest
}

// setDefaults applies WithDefaults to every struct in v. No field moves, so origins still find them.
func setDefaults(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		setDefaults(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			setDefaults(v.Index(i))
		}
	case reflect.Struct:
		v.Set(withDefaults(v))
		for i := range v.NumField() {
			setDefaults(v.Field(i))
		}
	}
}

// withDefaults returns what a struct's method WithDefaults does, or the struct itself if it has no defaults.
func withDefaults(v reflect.Value) reflect.Value {
	if method := v.MethodByName("WithDefaults"); method.IsValid() {
		return method.Call(nil)[0]
	}
	return v
}
