package plan

import (
	"reflect"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// cloudOptions returns what the constructor of such a driver takes after its
// keys. One that embeds settings.BucketInput takes a split.Func, and one that
// embeds settings.BucketOutput its destination's *settings.Batch. Either may be nil.
func (p *planner) cloudOptions(keys settings.Driver) []Node {
	if b := embedded[settings.BucketInput](keys); b != nil {
		if after := p.Spec.Of(&b.After); after != nil && (b.After == "keep" || after.Uses != nil) {
			p.needsStore(&b.After)
		}
		var splitter Node
		if program := p.function(&b.Split); program != nil {
			splitter = call(p.link("driver/split", "JQ", &b.Split), program)
		}
		return []Node{orNil(splitter)}
	}
	if embedded[settings.BucketOutput](keys) != nil {
		for o := p.Spec.Of(keys); o != nil; o = o.Parent {
			if d, ok := o.Field.(*settings.Destination); ok {
				return []Node{orNil(p.literal(&d.Batch))}
			}
		}
		return []Node{orNil(nil)}
	}
	return nil
}

// embedded returns the T that a driver's keys embed, or nil.
func embedded[T any](keys settings.Driver) *T {
	if f := reflect.ValueOf(keys).Elem().FieldByName(reflect.TypeFor[T]().Name()); f.IsValid() {
		return f.Addr().Interface().(*T)
	}
	return nil
}

// splitsLines reports whether o is the key split of a bucket, with the one value that is not jq.
func splitsLines(o *spec.Origin) bool {
	return o.Key.Holder == reflect.TypeFor[settings.BucketInput]() && o.Text == string(settings.SplitLines)
}
