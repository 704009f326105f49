package compiler

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	text, err := Schema()
	must(t, err)
	schema, err := jsonschema.CompileString("hikyaku.schema.json", string(text))
	must(t, err)
	return schema
}

func TestSchemaAcceptsValidSpecs(t *testing.T) {
	schema, valid := compileSchema(t), 0
	for _, path := range specFiles(t) {
		relay, _, err := Load([]string{path}, Options{})
		if must(t, err); relay == nil {
			continue
		}
		if valid++; schema.Validate(readAsJSON(t, path)) != nil {
			t.Errorf("%s: %#v", path, schema.Validate(readAsJSON(t, path)))
		}
	}
	if valid < 10 {
		t.Errorf("only %d specs are valid", valid)
	}
}

// ofOneValue matches the checker's messages about faults that a schema can see.
var ofOneValue = regexp.MustCompile(`error: .*(unknown key|missing key|must be one of|unknown \w+ type|must be (a list|a mapping|a single value), not` +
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
	must(t, err)
	var schema any
	must(t, json.Unmarshal(text, &schema))
	tried := map[string]bool{"file": true, "descriptor_set": true, "services": true, "package": true} // they need a file beside the spec, which a golden case has
	for _, p := range everyKey(t) {
		tried[p.path[strings.LastIndexByte(p.path, '.')+1:]] = true
	}
	property := regexp.MustCompile(`\.properties\.(\w+)$`)
	for p := range places(schema) {
		key := property.FindStringSubmatch(p.path)
		object, ok := p.value.(map[string]any)
		if key == nil || !ok || strings.Contains(p.path, ".if.") || strings.HasPrefix(p.path, ".else.") {
			continue
		}
		if description, _ := object["description"].(string); description == "" {
			t.Errorf("%s has no description", p.path)
		}
		if !tried[key[1]] {
			t.Errorf("no spec in testdata/keys sets %s", key[1])
		}
	}
}
