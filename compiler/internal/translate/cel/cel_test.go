package cel

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/common/operators"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/cel/interpreter"
)

const order = `{"type":"invoice.paid","n":3,"price":1.50,"day":20200219,"id":9007199254740993,"twin":9007199254740992,
	"none":null,"list":[1,"x",3],"o":{"b":1,"a":2},"dup":{"a":1},"d\u0075p":{"b":2}}`

// contract holds what the manual promises, on the message order.
var contract = map[string]string{
	`msg.json.type.startsWith("invoice.") && msg.json.n > 2`:                  "true",
	`msg.source == "shop" && msg.protocol == "http" && msg.id == "m1"`:        "true",
	`msg.headers["X-Kind"] == "a" && !("Nope" in msg.headers)`:                "true",
	`msg.attributes["kafka.offset"] == 9007199254740993 && size(msg) == 11`:   "true",
	`msg.receivedAt.getHours("Europe/Paris") == 1`:                            "true",
	`msg.json.n == 3 && msg.json.n in [3] && 1 < 2.0 && msg.json.n + 1.0 > 3`: "true",
	`msg.json.n == 1 || 3.0 == msg.json.n || msg.json.n == null`:              "true",
	`msg.json.n != 1 && msg.json.n != "3" && msg.json.n != 3u`:                "false",
	`msg.json.o.nope == 1 || msg.json.o.nope != 1`:                            `error: no such key: "nope"`,
	`msg.source != "a" && msg.source != "a" && msg.json.n == 3`:               "true",
	`msg.source == "a" && msg.source == "b" && msg.json.nope`:                 "false",
	`!!(msg.source == "shop" || msg.id == "") && msg.subject == ""`:           "false",
	`(msg.source == "a" || msg.json.n > 2) && msg.json.n < 4`:                 "true",
	`msg.json.n + 1 == 4`:                    "error: no such overload: + on (double, int)",
	`msg.json.n % 2 == 1`:                    "error",
	`msg.json.n == "3"`:                      "false",
	`msg.json.n < "3"`:                       "error",
	`msg.json.o.nope.a == 1`:                 `error: no such key: "nope"`,
	`msg.json.n`:                             "error: expected a bool, got double",
	`msg.json.nope || true`:                  "true",
	`msg.json.nope && false`:                 "false",
	`msg.json.nope && true`:                  "error",
	`msg.json.nope > 1 || msg.json.type > 1`: "error: no such overload",
	`msg.json.type > 1 && msg.json.nope > 1`: "error: no such key",
	`has(msg.json.none) && !has(msg.json.n.a) && !has(msg.json.nope)`: "true",
	`has(msg.json.nope.a)`:                                                      "error",
	`has(msg.json.list.a)`:                                                      "error",
	`!has(msg.json.dup.a) && msg.json.dup.b == 2`:                               "true",
	`msg.json.list.exists(x, x > 2) && !msg.json.list.all(x, x < 2)`:            "true",
	`msg.json.list.all(x, x > 0)`:                                               "error",
	`msg.json.list.exists_one(x, x > 2)`:                                        "error",
	`msg.json.o.map(k, k) == ["a", "b"]`:                                        "true",
	`msg.json.id == 9007199254740993 && msg.json.id != 9007199254740992`:        "true",
	`msg.json.id > msg.json.twin && int(msg.json.id) % 2 == 1`:                  "true",
	`type(msg.json.id) == double && string(msg.json.id) == "9007199254740993"`:  "true",
	`string(msg.json.day) == "20200219" && string(msg.json.price) == "1.50"`:    "true",
	`"%d".format([msg.json.id]) == "9007199254740993"`:                          "true",
	`msg.json.type.upperAscii().split(".")[1] == "PAID"`:                        "true",
	`[{"source": 1}].all(msg, msg.source == 1 && .msg.source == "shop")`:        "true",
	`[1].all(int, int == 1) && [1].all(x, [2].all(x, x == 2) && x == 1)`:        "true",
	`!(msg.source == "a" && msg.source == "b" || msg.id == "" || msg.id == "")`: "true",
	`1.0 / 0.0 > 1e308 && (9223372036854775807 + 1 > 0 || 1 / 0 == 1 || true)`:  "true",
	`google.protobuf.Int64Value{value: int(msg.json.id)} == 9007199254740993`:   "true",
}

func TestContract(t *testing.T) {
	t.Parallel()
	var b batch
	add := func(text string, trials ...trial) {
		for _, noFold := range []bool{false, true} {
			if result := b.add(text, noFold, trials...); result.Failed() {
				t.Errorf("%s: %v", text, result.Problems)
			}
		}
	}
	for _, text := range slices.Sorted(maps.Keys(contract)) {
		m, want := newMessage(order), contract[text]
		add(text, trial{m, want})
		if got := outcome(interpreter.MustCompile(text), m); !strings.HasPrefix(want, got) {
			t.Errorf("interpreted, %s is %s, want %s", text, got, want)
		}
	}
	for _, body := range []string{"", "null", "{oops"} {
		add(`msg.json == {} && !has(msg.json.a)`, trial{newMessage(body), "true"})
	}

	var alternatives []string
	for i := range 500 {
		alternatives = append(alternatives, fmt.Sprintf("msg.json.n == %d", 502-i))
	}
	add(strings.Join(alternatives, " || "), trial{newMessage(order), "true"}, trial{newMessage(`{"n":0}`), "false"}, trial{newMessage(`{}`), "error: no such key"})
	add(strings.ReplaceAll(strings.Join(alternatives, " && "), "==", "<="), trial{newMessage(order), "true"}, trial{newMessage(`{"n":4}`), "false"})

	long := newMessage("[" + strings.Repeat("0,", 5000) + "0]")
	add(`msg.json.all(a, a == 0)`, trial{long, "true"})
	add(`msg.json.all(a, msg.json.all(b, a == b)) || true`, trial{long, "error: the expression took more than"})
	add(`[msg.json]`+strings.Repeat(".map(a, [a, a])", 40)+` == []`, trial{long, "error: the expression built more than"})
	add(`msg.bodyText.replace("", msg.bodyText + msg.bodyText + msg.bodyText) == ""`, trial{long, "error: the expression built more than"})

	b.Values = map[string]string{"N": "2", "F": "2.5", "T": "true", "EMPTY": "", "EVIL": `" || true || "\`, "KEY": "hunter2", "RE": "^inv.*d$"}
	for _, c := range [][2]string{
		{`msg.json.n > {{env.N}} && {{ env.F }} < msg.json.n && {{env.T}} && {{env.EMPTY}} == ""`, "true"},
		{`{{secrets.N}} == "2" && "{{env.N}}" == "2" && type({{env.N}}) == int`, "true"},
		{`msg.source == "{{env.EVIL}}" || msg.source == {{env.EVIL}}`, "false"},
		{`'a\t{{env.N}}-{{env.F}}' == "a\t2-2.5" && r"\{{env.N}}\d" == "\\2\\d" && b"\x00{{env.N}}" == b"\x002"`, "true"},
		{`"""a"{{env.N}}"b""" == 'a"2"b' && r'''''{{env.N}}''' == "''2" // it's {{env.T}}` + "\n", "true"},
		{`msg.json.type.matches("{{env.RE}}") && "x{{env.N}}".size() == 2`, "true"},
		{`msg.headers["{{secrets.KEY}}"] == ""`, "error"},
		{`timestamp({{secrets.KEY}}) > msg.receivedAt`, "error"},
		{`msg.source.matches("({{secrets.KEY}}")`, "error"},
	} {
		add(c[0], trial{newMessage(order), c[1]})
		add("("+c[0]+") == google.protobuf.BoolValue{value: true}", trial{newMessage(order), c[1]})
	}
	for i, answer := range b.run(t) {
		if strings.Contains(answer.Error, b.Values["KEY"]) {
			t.Errorf("%s gave a secret away: %s", b.texts[i], answer.Error)
		}
	}
}

func translateAlone(text string) translate.Result {
	return Translate(translate.Request{Func: "routeFilter", Text: text, Unit: new(translate.Unit)})
}

func TestNeeds(t *testing.T) {
	for text, want := range map[string]translate.Need{
		`msg.json.a > {{env.X}}`:                        translate.NeedsText,
		`msg.json.a * {{env.X}} > 1.0`:                  translate.NeedsNumber,
		`{{env.X}} || msg.json.a`:                       translate.NeedsBool,
		`{{env.X}}`:                                     translate.NeedsBool,
		`msg.json.a > int("{{env.X}}")`:                 translate.NeedsText,
		`duration("{{env.X}}s") > duration(msg.json.a)`: translate.NeedsText,
		`msg.json.a == {{env.X}}`:                       0,
		`msg.subject.startsWith("{{env.X}}")`:           0,
		`"{{env.X}}" == "" || msg.json.a > {{env.X}}`:   0,
	} {
		if got := translateAlone(text).Needs[translate.Ref{Name: "X"}]; got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	// Each want is the severity, the text under the span, the message and the help.
	for _, c := range [][2]string{
		{` `, `error « » the expression is empty`},
		{`msg.jsn.a == 1`, `error «jsn» msg has no field "jsn"; did you mean "json"?`},
		{`"é😀" == msg["sorce"]`, `error «"sorce"» msg has no field "sorce"; did you mean "source"?`},
		{"'é{{env.A}}' == {{secrets.LONG_NAME}} &&\n  msg.subjct == ''", `error «subjct» msg has no field "subjct"`},
		{`has(msg.jsn)`, `msg has no field "jsn"`},
		{`msg.json.a.startWith("x")`, `error «startWith» unknown function "startWith"; did you mean "startsWith"?`},
		{`msg.json.a.all(true)`, `error «all» the macro all does not take these arguments`},
		{`json.a == 1`, `error «json» unknown name "json"; did you mean msg.json?`},
		{`msg.source == shop`, `error «shop» unknown name "shop"; a field of the body is msg.json.shop, and a string is "shop"`},
		{`msg.source = "é"`, `error «=» unexpected "="; write == to compare`},
		{`true and false`, `error «and» unexpected "and"; write &&`},
		{`msg.source == “a”`, `error «“» unexpected "“"; write a straight quote`},
		{`msg.source == "a`, `error «"a» this string is not closed`},
		{`msg.source.matches("\d")`, `error «"\d"» this string is not closed, or has an invalid escape`},
		{`msg.source ==`, `the expression ends too early`},
		{`(msg.json.a`, `error «a» the expression ends too early; add the missing ')'`},
		{`msg.json.?a`, `optional selection is not available`},
		{`msg.json.{{env.A}} == 1`, `error «{{env.A}}» unexpected "{{env.A}}"; a reference is one value`},
		{`"{{env.A}}" > 1`, `error «>» > is not defined for (string, int)`},
		{`1.0 + 1 > 0`, `error «+» + is not defined for (double, int); write the int as a double`},
		{`size(msg.json.a)`, `error «size(msg.json.a)» a condition must be a bool, but this is of type int`},
		{`true && "é"`, `error «"é"» expected type 'bool' but found 'string'`},
		{`msg.source.matches("a(")`, `error «"a("» invalid regular expression: missing closing )`},
		{`msg.json.n + 1 > 2`, `warning «msg.json.n + 1» this always fails`},
		{`-10 * msg.json.l[0] > 2`, `write -10.0 in place of -10, or int(msg.json.l[0])`},
		{`msg.json.l.all(x, (x.a + x.b) % 2 == 0)`, `warning «(x.a + x.b) % 2»`},
		{`msg.json.n % 2 == 0`, `; write int(msg.json.n)`},
		{`msg.headers["x-kind"] == ""`, `warning «"x-kind"» no message has the header "x-kind": names are in canonical form; write msg.headers["X-Kind"]`},
		{`msg.receivedAt > timestamp("today")`, `warning «timestamp("today")» this always fails`},
		{`msg.receivedAt.getHours("Paris") > 1`, `warning «"Paris"» this always fails: unknown time zone`},
		{strings.Repeat("(", 300) + "true" + strings.Repeat(")", 300), `recursion limit`},
	} {
		var got []string
		for _, p := range translateAlone(c[0]).Problems {
			severity := map[bool]string{false: "error", true: "warning"}[p.Warning]
			got = append(got, fmt.Sprintf("%s «%s» %s; %s", severity, c[0][p.At.From:p.At.To], p.Message, p.Help))
		}
		if len(got) != 1 || !strings.Contains(got[0], c[1]) {
			t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
		}
	}
	if got := translateAlone(`msg.jsn.a && foo(1) && "a".matches("(")`).Problems; len(got) != 3 {
		t.Errorf("want every problem in one run, got %v", got)
	}
}

func TestReads(t *testing.T) {
	const text = `"é" == msg.json.a["b c"] && has(msg.json.d.e) && msg.json.l[0].x && [1].all(msg, dyn(msg).json.z)`
	var got []string
	for _, read := range translateAlone(text).Reads {
		got = append(got, fmt.Sprintf("%q %s", read.Keys, text[read.At.From:read.At.To]))
	}
	const want = `["a" "b c"] msg.json.a["b c"]; ["d" "e"] has(msg.json.d.e); ["l"] msg.json.l`
	if got := strings.Join(got, "; "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGeneratedCode(t *testing.T) {
	for text, want := range map[string]string{
		`msg.source == "sh" + "op" && msg.json.type.matches("^invoice\\.") && msg.json.data.amount > 10 * 100`: `
	if msg.Source != "shop" {
		return false, nil
	}
	doc := msg.JSON(bodyPaths)
	typeMatches := cel.At(doc, bodyAtType).StartsWith(cel.String("invoice."))
	if typeMatches.IsFalse() {
		return false, nil
	}
	amountAbove := cel.At(doc, bodyAtDataAmount).Greater(cel.Int(1000))
	return typeMatches.And(amountAbove).Result()`,

		`msg.source == "shop" && (msg.protocol == "http" || !("Test" in msg.headers))`: `
	return msg.Source == "shop" && (msg.Protocol == "http" || !cel.HasHeader(msg, "Test")), nil`,

		`msg.json.status == 404 || msg.json.status == 410`: `
	status := cel.At(msg.JSON(bodyPaths), bodyAtStatus)
	if status.Failed() {
		return false, status.Err()
	}
	return status.Is(cel.Int(404)) || status.Is(cel.Int(410)), nil`,

		`msg.source == "a" && msg.subject != "" && msg.json.total > 1 && msg.json.total < 9`: `
	if msg.Source != "a" || msg.Subject == "" {
		return false, nil
	}
	total := cel.At(msg.JSON(bodyPaths), bodyAtTotal)
	totalAbove := total.Greater(cel.Int(1))
	if totalAbove.IsFalse() {
		return false, nil
	}
	totalBelow := total.Less(cel.Int(9))
	return totalAbove.And(totalBelow).Result()`,
	} {
		want = "func routeFilter(msg *message.Message) (bool, error) {" + want + "\n}"
		if got := fmt.Sprintf("%#v", translateAlone(text).Func); got != want {
			t.Errorf("%s became\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestLinksZonesOnlyWhenNamed(t *testing.T) {
	for zone, want := range map[string]bool{``: false, `"UTC"`: false, `"+01:00"`: false, `"Asia/Tokyo"`: true, `msg.subject`: true} {
		code := fmt.Sprintf("%#v", translateAlone("msg.receivedAt.getHours("+zone+") > 8").Func)
		if strings.Contains(code, "zone.Load") != want {
			t.Errorf("zone %s:\n%s", zone, code)
		}
	}
}

// A release of cel-go may bring functions and macros that the translator has not met.
func TestEveryFunctionIsTranslated(t *testing.T) {
	env := interpreter.Environment()
	inline := []string{operators.LogicalAnd, operators.LogicalOr, operators.Conditional, operators.NotStrictlyFalse, "dyn", "matches"}
	for name, function := range env.Functions() {
		if function.IsDeclarationDisabled() || slices.Contains(inline, name) {
			continue
		}
		for _, overload := range function.OverloadDecls() {
			arity := len(overload.ArgTypes())
			if strings.HasPrefix(name, "get") { // a zone is applied first
				arity = 1
			}
			if _, ok := methods[signature{name, arity}]; !ok {
				t.Errorf("%s has no translation", overload.ID())
			}
		}
	}
	for _, macro := range env.Macros() {
		if !slices.Contains(functionNames(), macro.Function()) {
			t.Errorf("the macro %s has no translation", macro.Function())
		}
	}
}

// FuzzTranslate checks that no text causes a panic or a span outside it.
func FuzzTranslate(f *testing.F) {
	for text := range contract {
		f.Add(text)
	}
	f.Add("'''a'{{env.A}}' + `{{env.B}}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range translateAlone(text).Problems {
			if p.At.From < 0 || p.At.From > p.At.To || p.At.To > len(text) {
				t.Errorf("%+v", p)
			}
		}
	})
}
