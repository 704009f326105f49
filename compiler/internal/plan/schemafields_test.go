package plan

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/schemaset"
)

func TestStray(t *testing.T) {
	const closed = `"additionalProperties": false, "properties": {"total": {}}`
	for _, c := range []struct{ schema, path, help string }{
		{`{"properties": {"total": {}}}`, "totl", `did you mean "total"?`},
		{`{"properties": {"total": {}}}`, "other", ""},
		{`{"required": ["total"]}`, "Total", `did you mean "total"?`},
		{`{` + closed + `}`, "other", "choose from total"},
		{`{` + closed + `}`, "total.anything", ""},
		{`{` + closed + `, "patternProperties": {"^x": {}}}`, "xtotal", ""},
		{`{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {` + closed + `}}}`, "a.other", "choose from total"},
		{`{"properties": {"next": {"$ref": "#"}, "total": {}}}`, "next.next.totl", `did you mean "total"?`},
		{`{"anyOf": [{` + closed + `}, {"properties": {"totals": {}}}]}`, "totals", ""},
		{`{"anyOf": [{` + closed + `}, {}]}`, "other", ""},
		{`{"allOf": [{"properties": {"total": {}}}], "unevaluatedProperties": false}`, "other", "choose from total"},
	} {
		schema, err := schemaset.Compile("s.json", func(string) (string, error) { return c.schema, nil })
		if err != nil {
			t.Fatal(err)
		}
		if problem, help := strayField(schema, strings.Split(c.path, ".")); help != c.help || (problem == "") != (help == "") {
			t.Errorf("%s in %s: got %q, %q", c.path, c.schema, problem, help)
		}
	}
}
