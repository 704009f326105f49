package reference

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type object = map[string]any

const (
	referencePattern = translate.RefPattern
	decimal          = `([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)`
)

// JSONSchema returns the schema as indented JSON.
//
// The schema accepts whatever the checker does. It refuses what is wrong with a
// value taken alone; references between parts, and expressions, need the checker.
func JSONSchema() ([]byte, error) {
	defs := object{"reference": object{"type": "string", "pattern": referencePattern}}
	whole := schemaWriter{defs: defs}.object(reflect.TypeFor[settings.Spec]())
	whole["if"] = object{"required": []string{"plugins"}, "properties": object{"plugins": object{"type": "array", "minItems": 1}}}
	whole["else"] = builtInTypes()
	root := object{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "hikyaku.yaml", "$defs": defs, "type": "object",
		"if":   object{"anyOf": []object{{"required": []string{"include"}}, {"required": []string{"presets"}}}},
		"then": schemaWriter{defs: defs, partial: true}.object(reflect.TypeFor[settings.Spec]()),
		"else": whole,
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// builtInTypes is for a spec with no plugins, which could add any.
func builtInTypes() object {
	typed := func(t spec.TypeList) object { return object{"properties": object{"type": object{"enum": t.Names()}}} }
	destination := typed(catalog.Types.Destinations)
	destination["properties"].(object)["members"] = object{"items": typed(catalog.Types.Destinations)}
	return object{"properties": object{
		"sources": object{"items": typed(catalog.Types.Sources)}, "stores": object{"items": typed(catalog.Types.Stores)},
		"destinations": object{"items": destination}, "dead_letter": destination,
	}}
}

type schemaWriter struct {
	defs object
	// partial is for a spec with includes or presets, which may supply any key.
	partial bool
}

func (g schemaWriter) object(t reflect.Type) object {
	properties, required := g.properties(spec.Keys(t))
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if required != nil {
		schema["required"] = required
	}
	if table := catalog.Types.For(t); table != nil {
		properties["type"].(object)["examples"] = table.Names()
		table = append(slices.Clip(table), table.Plugged(""))
		schema["allOf"] = g.drivers(table, properties)
	}
	return schema
}

// drivers returns what each type demands of its keys, and adds those keys to all.
func (g schemaWriter) drivers(table spec.TypeList, all object) (cases []object) {
	for _, typ := range table.Names() {
		var modes []object
		for _, d := range table.Modes(typ) {
			properties, required := g.properties(spec.Keys(d.Settings))
			for name, property := range properties {
				if all[name] == nil {
					all[name] = object{"description": property.(object)["description"]}
				}
			}
			modes = append(modes, object{"properties": properties, "required": append([]string{}, required...)})
		}
		which := object{"const": typ}
		if typ == "" {
			which = object{"not": object{"enum": table.Names()}}
		}
		cases = append(cases, object{
			"if":   object{"properties": object{"type": which}, "required": []string{"type"}},
			"then": object{"anyOf": modes},
		})
	}
	if g.partial { // null removes a key of the type that it replaces
		return cases
	}
	for _, c := range cases {
		for _, mode := range c["then"].(object)["anyOf"].([]object) {
			for _, name := range spec.RefusedElsewhere {
				if own := mode["properties"].(object); own[name] == nil && len(asObject(all[name])) == 1 {
					own[name] = false
				}
			}
		}
	}
	return cases
}

// spellings adds the number that YAML reads where a choice such as 5 stands unquoted.
func spellings(choices ...string) (values []any) {
	for _, choice := range choices {
		values = append(values, choice)
		if n, err := strconv.ParseFloat(choice, 64); err == nil {
			values = append(values, n)
		}
	}
	return values
}

func asObject(v any) object {
	o, _ := v.(object)
	return o
}

func (g schemaWriter) properties(keys []spec.Key) (properties object, required []string) {
	properties = object{}
	for _, k := range keys {
		schema := g.value(k, k.Field.Type)
		if k.MayBeFile() {
			file := object{"file": object{"type": "string", "description": "The file that holds the text."}}
			schema = object{"anyOf": []object{schema, {"type": "object", "properties": file, "required": []string{"file"}, "additionalProperties": false}}}
		}
		if k.Field.Type == reflect.TypeFor[*settings.Parse]() {
			keys := spec.Keys(k.Field.Type.Elem())
			format := keys[slices.IndexFunc(keys, func(k spec.Key) bool { return k.Name == "format" })]
			schema = object{"anyOf": []object{schema, {"enum": format.Enum}}}
		}
		if k.Required && !g.partial {
			required = append(required, k.Name)
		} else {
			schema = object{"anyOf": []object{schema, {"type": "null"}}}
		}
		schema["description"] = spec.Doc(k)
		if k.Default != "" {
			schema["default"] = defaultValue(k.Field.Type, k.Default)
		}
		properties[k.Name] = schema
	}
	return properties, required
}

// defaultValue returns the text of a tag "default" as the JSON that a spec would hold.
func defaultValue(t reflect.Type, text string) any {
	switch t.Kind() {
	case reflect.Pointer:
		return defaultValue(t.Elem(), text)
	case reflect.Bool, reflect.Int, reflect.Float64:
		return json.RawMessage(text)
	case reflect.Slice:
		return strings.Fields(text)
	case reflect.Struct:
		block := object{}
		for pair := range strings.FieldsSeq(text) {
			name, value, _ := strings.Cut(pair, "=")
			keys := spec.Keys(t)
			i := slices.IndexFunc(keys, func(k spec.Key) bool { return k.Name == name })
			block[name] = defaultValue(keys[i].Field.Type, value)
		}
		return block
	}
	return text
}

func (g schemaWriter) value(k spec.Key, t reflect.Type) object {
	switch {
	case t.Kind() == reflect.Pointer:
		return g.value(k, t.Elem())
	case t == reflect.TypeFor[settings.JSON]() && !k.Fixed:
		return object{"type": "object"}
	case t == reflect.TypeFor[settings.JSON]():
		return object{"type": []string{"object", "boolean"}}
	case spec.IsMap(t):
		return object{"type": "object", "additionalProperties": g.value(k, t.Elem().Field(1).Type)}
	case t.Kind() == reflect.Slice:
		schema := object{"type": "array", "items": g.value(k, t.Elem())}
		if k.Required {
			schema["minItems"] = 1
		}
		return schema
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[settings.Template]():
		name := t.Name()
		if g.partial {
			name = "Partial" + name
		}
		if g.defs[name] == nil {
			g.defs[name] = object{} // a router holds routers
			g.defs[name] = g.object(t)
		}
		return object{"$ref": "#/$defs/" + name}
	}
	forms := scalar(k, t)
	if !k.Fixed {
		forms = append(forms, object{"$ref": "#/$defs/reference"})
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return object{"anyOf": forms}
}

// scalar returns the ways to write a single value.
func scalar(k spec.Key, t reflect.Type) []object {
	text := func(pattern string) object { return object{"type": "string", "pattern": pattern} }
	number := object{"type": "number", "minimum": k.Min}
	if k.Max < math.MaxInt32 {
		number["maximum"] = k.Max
	}
	switch t {
	case reflect.TypeFor[bool]():
		return []object{{"type": "boolean"}, text(`^([Tt]rue|[Ff]alse|[Yy]es|[Nn]o|[Oo]n|[Oo]ff|TRUE|FALSE|YES|NO|ON|OFF)$`)}
	case reflect.TypeFor[int]():
		number["type"] = "integer"
		return []object{number, text(`^-?[0-9_]+$`)}
	case reflect.TypeFor[float64]():
		return []object{number, text(`^` + decimal + `$`)}
	case reflect.TypeFor[time.Duration]():
		return []object{text(`^(0|(` + decimal + `(d|h|m|s|ms|us|µs|ns))+)$`), {"const": 0}}
	case reflect.TypeFor[settings.Size]():
		return []object{number, text(`^` + decimal + ` *([kKmMgG]([iI]?[bB])?|[bB])?$`)}
	case reflect.TypeFor[settings.Percent]():
		number["maximum"] = 1
		return []object{number, text(`^` + decimal + ` *%?$`)}
	}
	schema := object{"type": []string{"string", "number", "boolean"}}
	switch {
	case len(k.Enum) > 0 && (k.Required || k.Field.Type.Kind() == reflect.Slice):
		return []object{{"enum": spellings(k.Enum...)}}
	case len(k.Enum) > 0:
		return []object{{"enum": append(spellings(k.Enum...), "")}}
	case k.Is == "name" && !k.Required:
		schema["pattern"] = "^$|" + spec.NamePattern
	case k.Is == "name":
		schema["pattern"] = spec.NamePattern
	case k.Is == "address":
		return []object{text(`^$|:[0-9]{1,5}$`)}
	case k.Is == "path":
		return []object{text(`^(/|$)`)}
	case k.Required:
		schema["minLength"] = 1
	}
	return []object{schema}
}
