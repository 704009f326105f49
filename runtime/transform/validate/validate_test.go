package validate

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

func TestProblems(t *testing.T) {
	const (
		order = `{"required":["id"],"properties":{"items":{"items":{"properties":{"price":{"minimum":0}}}},"to":{"format":"email"}}}`
		tree  = `{"type":"array","items":{"$ref":"#"}}`
	)
	for _, c := range []struct{ schema, body, want string }{
		{order, `{"id":1}`, ""},
		{order, `{"items":[{"price":-1}]}`, "missing properties: 'id'; items[0].price: must be >= 0 but found -1"},
		{order, `{"id":1,"to":"private words"}`, "to: is not valid 'email'"},
		{order, ``, "the body is empty"},
		{order, `{"id":1} {}`, "the body is not JSON"},
		{order, `{"id":1,"items":[{"price":1e99999999999999999999}]}`, "a number has more than 1000 digits, or an exponent beyond that"},
		{`{"maximum":9007199254740992}`, `9007199254740993`, "must be <= 9.007199254740992e+15 but found 9007199254740993"},
		{`{"items":false}`, `[0,1,2,3,4,5,6,7,8,9,10]`, "[0]: not allowed; [1]: not allowed; [2]: not allowed; [3]: not allowed; [4]: not allowed; and 6 more"},
		{`{"additionalProperties":false}`, `{"c":1,"a":1,"b":1}`, "additionalProperties 'a', 'b', 'c' not allowed"},
		{`{"additionalProperties":{"not":{}}}`, `{"7":1,"a/b\n":1,"` + strings.Repeat("k", 99) + `":1}`,
			`7: not failed; ["a/b\n"]: not failed; ` + strings.Repeat("k", 48) + "…: not failed"},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `1`, "must be > 1 but found 1"},
		{tree, strings.Repeat("[", 128) + strings.Repeat("]", 128), ""},
		{tree, strings.Repeat("[", 10000) + strings.Repeat("]", 10000), "the body is nested deeper than 128 levels"},
	} {
		err := Step([]Document{{"root", c.schema}}, "rejects").Apply(t.Context(), message.New([]byte(c.body)))
		invalid, ok := errors.AsType[*transform.InvalidError](err)
		if c.want == "" && err == nil {
			continue
		}
		public, _, _ := strings.Cut(c.want, " but found ")
		if !ok || err.Error() != "schema: "+public || invalid.Detail() != "schema: "+c.want || !slices.Equal(invalid.To, []string{"rejects"}) {
			t.Errorf("%.60s\n got %v\nwant %s", c.body, err, c.want)
		}
	}
}

func TestABrokenSchemaFailsEveryMessage(t *testing.T) {
	for schema, want := range map[string]string{
		`{"$ref":"#"}`:          "infinite loop",
		`{"$ref":"other.json"}`: "other.json was not compiled in",
	} {
		if err := Step([]Document{{"root", schema}}).Apply(t.Context(), message.New([]byte("1"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", schema, err)
		}
	}
}

func TestOnlyTheDetailQuotesANumber(t *testing.T) {
	err := Step([]Document{{"root", `{"properties":{"pin":{"multipleOf":10,"maximum":9}}}`}}).Apply(t.Context(), message.New([]byte(`{"pin":4242}`)))
	invalid, _ := errors.AsType[*transform.InvalidError](err)
	if want := "schema: pin: must be <= 9; pin: must be a multiple of 10"; err.Error() != want || !strings.Contains(invalid.Detail(), "4242") {
		t.Errorf("got %v, with the detail %s", err, invalid.Detail())
	}
}
