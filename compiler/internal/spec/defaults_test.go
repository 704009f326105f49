package spec_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// written returns the value that a key has when a spec spells out text.
func written(t *testing.T, k spec.Key, typ reflect.Type, text string) reflect.Value {
	v := reflect.New(typ).Elem()
	switch typ.Kind() {
	case reflect.Pointer:
		v.Set(written(t, k, typ.Elem(), text).Addr())
	case reflect.Slice:
		for item := range strings.FieldsSeq(text) {
			v.Set(reflect.Append(v, written(t, k, typ.Elem(), item)))
		}
	case reflect.Struct:
		for pair := range strings.FieldsSeq(text) {
			name, value, _ := strings.Cut(pair, "=")
			inner := spec.Keys(typ)[slices.IndexFunc(spec.Keys(typ), func(k spec.Key) bool { return k.Name == name })]
			v.FieldByIndex(inner.Field.Index).Set(written(t, inner, inner.Field.Type, value))
		}
		return withDefaults(t, v)
	default:
		if err := spec.Set(v, k, text, false); err != nil {
			t.Errorf("the default of %s.%s %v", k.Holder.Name(), k.Name, err)
		}
	}
	return v
}

func withDefaults(t *testing.T, v reflect.Value) reflect.Value {
	method := v.MethodByName("WithDefaults")
	if !method.IsValid() || method.Type().Out(0) != v.Type() {
		t.Fatalf("%v lacks WithDefaults; run make golden", v.Type())
	}
	return method.Call(nil)[0]
}

func TestRelaysUseTheDefaultsThatTagsState(t *testing.T) {
	seen, defaults := map[reflect.Type]bool{}, 0
	var visit func(typ reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		for _, driver := range catalog.Types.For(typ) {
			visit(driver.Settings)
		}
		for _, k := range spec.Keys(typ) {
			visit(k.Field.Type)
			if k.Default == "" {
				continue
			}
			defaults++
			got := withDefaults(t, reflect.Zero(typ)).FieldByIndex(k.Field.Index).Interface()
			if want := written(t, k, k.Field.Type, k.Default).Interface(); !reflect.DeepEqual(got, want) {
				t.Errorf("%s.%s defaults to %v, and its tag says %s; run make golden", typ.Name(), k.Name, got, k.Default)
			}
		}
	}
	visit(reflect.TypeFor[settings.Spec]())
	if defaults == 0 {
		t.Error("no key has a default")
	}
}
