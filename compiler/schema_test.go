package compiler

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// compiledSchema takes the library many seconds.
var compiledSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	text, err := Schema()
	if err != nil {
		return nil, err
	}
	return jsonschema.CompileString("hikyaku.schema.json", string(text))
})

func compileSchema(t *testing.T) *jsonschema.Schema {
	schema, err := compiledSchema()
	testkit.Must(t, err)
	return schema
}

func TestSchemaAcceptsValidSpecs(t *testing.T) {
	schema, valid := compileSchema(t), 0
	for _, path := range specFiles(t) {
		relay, _, err := Load([]string{path}, Options{})
		testkit.Must(t, err)
		if relay == nil {
			continue
		}
		valid++
		if schema.Validate(readAsJSON(t, path)) != nil {
			t.Errorf("%s: %#v", path, schema.Validate(readAsJSON(t, path)))
		}
	}
	if valid < 10 {
		t.Errorf("only %d specs are valid", valid)
	}
}

// ofOneValue matches the checker's messages about faults that a schema can see.
var ofOneValue = regexp.MustCompile(`error: .*(unknown key|missing key|must be one of|unknown \w+ type|type \w+ cannot be a|must be (a list|a mapping|a single value), not` +
	`|must be (true or false|a whole number|a number|a duration|a size|a share))`)

func TestSchemaAgreesWithChecker(t *testing.T) {
	t.Parallel()
	schema, refused := compileSchema(t), 0
	for n, p := range everyKey(t) {
		changes := append([]any{"bogus", []any{[]any{}}}, oddValues...)
		if object, ok := p.value.(map[string]any); ok {
			stray := maps.Clone(object)
			stray["bogus"] = "env:X"
			changes = append(changes, stray)
		}
		for v := range someOf(changes, n) {
			doc := p.with(v)
			relay, diags := load(t, marshal(t, doc))
			switch err := schema.Validate(viaJSON(t, doc)); {
			case err != nil && relay != nil:
				t.Errorf("%s = %#v: only the schema refuses it: %v", p.path, v, err)
			case err == nil && ofOneValue.MatchString(diags):
				t.Errorf("%s = %#v: only the checker refuses it: %s", p.path, v, ofOneValue.FindString(diags))
			case err != nil:
				refused++
			}
		}
	}
	if refused < 300 {
		t.Errorf("only %d changes were refused", refused)
	}
}

func TestEveryKeyIsDescribedAndTried(t *testing.T) {
	text, err := Schema()
	testkit.Must(t, err)
	var schema any
	testkit.Must(t, json.Unmarshal(text, &schema))
	property := regexp.MustCompile(`\.properties\.\w+$`)
	for p := range places(schema) {
		object, ok := p.value.(map[string]any)
		if !ok || !property.MatchString(p.path) || strings.Contains(p.path, ".if.") || strings.HasPrefix(p.path, ".else.else.") {
			continue
		}
		if description, _ := object["description"].(string); description == "" {
			t.Errorf("%s has no description", p.path)
		}
	}
	tried := triedKeys(t)
	for _, k := range keysWithin(reflect.TypeFor[settings.Spec](), map[reflect.Type]bool{}) {
		if !tried[k] && !slices.Contains([]string{"include", "presets", "use"}, k.name) { // those are gone before decoding
			t.Errorf("no spec in testdata/keys or golden sets %s of %s", k.name, k.of)
		}
	}
}

// A typedKey is a key of one struct of settings. Types that embed the same keys each have their own.
type typedKey struct {
	of   reflect.Type
	name string
}

// keysWithin returns the keys of t, of each driver that it can choose, and of all that they hold.
func keysWithin(t reflect.Type, seen map[reflect.Type]bool) (keys []typedKey) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || seen[t] {
		return nil
	}
	seen[t] = true
	for _, k := range spec.Keys(t) {
		keys = append(append(keys, typedKey{t, k.Name}), keysWithin(k.Field.Type, seen)...)
	}
	if table := catalog.Types.For(t); table != nil {
		for _, d := range append(slices.Clip(table), table.Plugged("")) {
			keys = append(keys, keysWithin(d.Settings, seen)...)
		}
	}
	return keys
}

// triedKeys returns the keys that the valid specs set.
func triedKeys(t *testing.T) map[typedKey]bool {
	tried := map[typedKey]bool{}
	for _, path := range specFiles(t) {
		relay, _, err := Load([]string{path}, Options{})
		testkit.Must(t, err)
		if relay == nil {
			continue
		}
		s := relay.plan.Spec
		var note func(reflect.Value)
		note = func(v reflect.Value) {
			switch v.Kind() {
			case reflect.Pointer, reflect.Interface:
				note(v.Elem())
			case reflect.Slice:
				for _, item := range v.Seq2() {
					note(item)
				}
			case reflect.Struct:
				for _, k := range spec.Keys(v.Type()) {
					if field := v.FieldByIndex(k.Field.Index); s.Has(field.Addr().Interface()) {
						tried[typedKey{v.Type(), k.Name}] = true
						note(field)
					}
				}
				if catalog.Types.For(v.Type()) != nil {
					note(v.FieldByName("Driver"))
				}
			default:
			}
		}
		note(reflect.ValueOf(&s.Spec))
	}
	return tried
}
