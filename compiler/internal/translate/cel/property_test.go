package cel

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/expr/cel/interpreter"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// grammar gives the forms of each type. <T> is an expression of type T and $ a
// macro variable. The first list of each holds the leaves.
var grammar = map[string][2][]string{
	"bool": {
		{"msg.json.b", "true", "false", "has(msg.json.o.a)", "has(msg.json.x)", "has(msg.json.x.a)", "has(msg.json.y.a.b)",
			"has(msg.headers.Accept)", "has(msg.attributes.`kafka.offset`)", "'a' in msg.attributes", "msg.source == 'shop'", "msg.source != 'x'", "has(msg.subject)"},
		{"(<bool> && <bool>)", "(<bool> || <bool>)", "(<bool> && <any> && <bool>)", "(<any> || <bool> || <bool>)", "!(<bool>)",
			"(<any> == <any>)", "(<any> != <any>)", "(<any> < <any>)", "(<number> <= <number>)", "(<number> == <number>)",
			"(<number> > <number>)", "(<int> >= <int>)", "(<string> < <string>)", "(<string> == <string>)", "(<bool> > <bool>)",
			"(<time> <= <time>)", "(<duration> < <duration>)", "(<bytes> >= <bytes>)", "(<list> == <list>)", "(<map> == <map>)",
			"(<any> in <list>)", "(<any> in <map>)", "(<string> in ['b', '', 'a', '12'])", "(<any> in ['a', ''])",
			"(<number> in {1: 0, 2u: 0, 3.0: 0, 9007199254740993: 0})", "has(<any>.a)",
			"<string>.startsWith(<string>)", "<string>.endsWith(<string>)", "<string>.contains(<string>)",
			"<string>.matches(<string>)", "<string>.matches(<pattern>)", "matches(<string>, <pattern>)", "bool(<string>)",
			"<range>.all($, <bool>)", "<range>.exists($, <bool>)", "<range>.exists_one($, <bool>)",
			"(type(<any>) == type(<any>))", "(type(<any>) in [double, string, null_type, google.protobuf.Timestamp])"},
	},
	"int": {
		{"int(msg.json.n)", "int(msg.json.i)", "int(msg.json.i)", "0", "1", "2", "-1", "9223372036854775807", "-9223372036854775808", "size(msg.subject)"},
		{"(<int> + <int>)", "(<int> - <int>)", "(<int> * <int>)", "(<int> / <int>)", "(<int> % <int>)", "-(<int>)", "int(<any>)",
			"size(<string>)", "<range>.size()", "size(<bytes>)", "<string>.indexOf(<string>)", "<string>.indexOf(<string>, <int>)",
			"<string>.lastIndexOf(<string>)", "<string>.lastIndexOf(<string>, <int>)", "<time>.<part>()", "<time>.<part>(<zone>)",
			"<duration>.getHours()", "<duration>.getMinutes()", "<duration>.getSeconds()", "<duration>.getMilliseconds()"},
	},
	"uint": {
		{"uint(msg.json.n)", "uint(msg.json.i)", "0u", "2u", "18446744073709551615u"},
		{"(<uint> + <uint>)", "(<uint> - <uint>)", "(<uint> * <uint>)", "(<uint> / <uint>)", "(<uint> % <uint>)", "uint(<any>)"},
	},
	"double": {
		{"msg.json.n", "msg.json.m", "msg.json.i", "msg.attributes['kafka.offset']", "0.0", "-0.0", "1.5", "1e308", "9007199254740992.0", "double('NaN')"},
		{"(<double> + <double>)", "(<double> - <double>)", "(<double> * <double>)", "(<double> / <double>)", "-(<double>)", "double(<any>)"},
	},
	"string": {
		{"msg.json.s", "msg.json.s", "msg.json.t", "msg.json['t']", "msg.subject", "msg.bodyText", "msg.contentType", "msg.protocol",
			"msg.headers['X-Kind']", "msg.headers.`X-Kind`", "msg.headers.Nope", "msg.attributes.a", "''", "'a'", "'é'", `'\ufffd'`, "'*/`\\n'"},
		{"(<string> + <string>)", "string(<any>)", "string(<number>)", "string(<time>)", "<string>.charAt(<int>)", "<string>.lowerAscii()",
			"<string>.upperAscii()", "<string>.trim()", "<string>.reverse()", "strings.quote(<string>)", "<string>.substring(<int>)",
			"<string>.substring(<int>, <int>)", "<string>.replace(<string>, <string>)", "<string>.replace(<string>, <string>, <int>)",
			"<list>.join()", "<string>.split(<string>).join(<string>)", "<format>.format([<any>])", "<format>.format([<number>])", "<string>.format(<list>)"},
	},
	"bytes": {{"bytes(msg.json.s)", `b'\xff'`, "b'a'"}, {"(<bytes> + <bytes>)", "bytes(<string>)"}},
	"time": {
		{"msg.receivedAt", "timestamp(msg.json.at)", "timestamp('9999-12-31T23:59:59Z')"},
		{"(<time> + <duration>)", "(<duration> + <time>)", "(<time> - <duration>)", "timestamp(<int>)", "timestamp(<any>)"},
	},
	"duration": {
		{"duration(msg.json.d)", "duration('90m')"},
		{"(<duration> + <duration>)", "(<duration> - <duration>)", "(<time> - <time>)", "duration(<any>)"},
	},
	"list": {
		{"msg.json.l", "msg.json.l", "[]", "['a', 'b']", "[1, 2u, 3.0]"},
		{"[<any>, <any>]", "[<string>]", "(<list> + <list>)", "<range>.map($, <any>)", "<range>.filter($, <bool>)",
			"<range>.map($, <bool>, <any>)", "<string>.split(<string>)", "<string>.split(<string>, <int>)"},
	},
	"map": {
		{"msg.json.o", "msg.json.o", "msg.json", "msg.headers", "msg.attributes", "{}", "{'b': 1, 'a': [2], 1: 2, true: null}"},
		{"{<any>: <any>}", "{'a': <any>, 'b': <any>, 'a': <any>}", "{<number>: 1}"},
	},
	"dyn": {
		{"msg.json.x", "msg.json.y", "msg.json.o.a", "msg.json.x.a.b", "msg.json.l[0]", "null", "msg[msg.json.s]", "size(msg)"},
		{"<list>[<int>]", "<range>[<any>]", "<list>[<number>]", "<map>.a", "(<any> + <any>)", "(<any> - <any>)", "(<any> * <any>)",
			"(<any> / <any>)", "(<any> % <any>)", "-(<any>)", "size(<any>)", "<any>.getHours()", "type(<any>)"},
	},
	"pattern": {{"'^a'", "'a$'", "'^a$'", "'b'", "'(?i)A'", "'^$'", "'^'", "'[a-c]+'", "'(?m)^a'", `'\ufffd'`, `r'a\.b'`}},
	"zone":    {{"'UTC'", "'-02:30'", "'Europe/Paris'", "msg.json.z", "msg.json.z"}},
	"format":  {{"dyn('%s')", "dyn('%d%%')", "dyn('%.2f')", "dyn('%e')", "dyn('%x')", "dyn('%X')", "dyn('%o')", "dyn('%b')", "dyn('%.f')", "dyn('%s%s')"}},
	"part":    {{"getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getFullYear", "getHours", "getMilliseconds", "getMinutes", "getMonth", "getSeconds"}},
}

var (
	unions = map[string][]string{
		"any":    {"bool", "int", "uint", "double", "string", "bytes", "time", "duration", "list", "map", "dyn", "dyn", "dyn"},
		"number": {"int", "uint", "double", "double"},
		"range":  {"list", "list", "map"},
	}
	hole          = regexp.MustCompile(`<[a-z]+>|\$,`)
	variableNames = []string{"x", "x", "X", "all", "cel", "err", "budget", "func_", "len", "bodyPaths", "_1", "env_X", "strings", "range"}

	numbers = []string{"0", "-0", "1", "2", "3", "-1", "1.0", "1.50", "-2.5", "1e3", "1e999", "20200219", "9007199254740992", "9007199254740993",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551615", "18446744073709551616"}
	texts = []string{`""`, `"a"`, `"a"`, `"\u0061"`, `"b"`, `"a.b"`, `"abab"`, `" Aé😀a\n"`, `"\ud800"`, "\"a\xff\"", `"12"`, `"-1.5"`, `"true"`, `"("`, `"%s"`, `"source"`}
	times = []string{`"2024-02-29T23:59:59.5Z"`, `"2024-06-01T01:02:03+05:30"`, `"0001-01-01T00:00:00Z"`, `"1600-01-01T00:00:00.000000001-01:00"`,
		`"2024-06-01T1:02:03Z"`, `"2024-06-01T01:02:03,5Z"`, `"2024-06-01T01:02:03+24:00"`, "1700000000"}
	durations = []string{`"1h"`, `"-1.5s"`, `"1ns"`, `"2562047h"`, `"-9223372036854775808ns"`, `"1d"`}
	zones     = []string{`"America/St_Johns"`, `"+05:45"`, `"-00:30"`, `"24:00"`, `"Nowhere"`, `""`, "1"}
)

type dice struct{ *rand.Rand }

func (d dice) pick(from []string) string { return from[d.IntN(len(from))] }

func (d dice) expr(typ string, depth int, bound []string) string {
	if members, ok := unions[typ]; ok {
		return "dyn(" + d.expr(d.pick(members), depth, bound) + ")"
	}
	leaves, forms := grammar[typ][0], grammar[typ][1]
	form := d.pick(leaves)
	switch roll := d.IntN(24); {
	case forms == nil:
	case roll < 7 && len(bound) > 0:
		return "dyn(" + d.pick(bound) + ")"
	case depth == 0:
	case roll == 7:
		form = "<any>"
	case roll == 8 || roll == 9:
		form = strings.ReplaceAll("(<bool> ? <T> : <T>)", "T", typ)
	case roll != 10:
		form = d.pick(forms)
	}
	return hole.ReplaceAllStringFunc(form, func(hole string) string {
		if hole == "$," {
			bound = append(bound[:len(bound):len(bound)], d.pick(variableNames))
			return bound[len(bound)-1] + ","
		}
		return d.expr(hole[1:len(hole)-1], d.IntN(depth), bound)
	})
}

func (d dice) json(depth int) string {
	switch d.IntN(3 + 2*min(depth, 1)) {
	case 0:
		return d.pick(numbers)
	case 1:
		return d.pick(texts)
	case 2:
		return d.pick([]string{"null", "true", "false"})
	case 3:
		return d.array(depth - 1)
	}
	return d.object(depth - 1)
}

func (d dice) array(depth int) string {
	items := make([]string, d.IntN(4))
	for i := range items {
		items[i] = d.json(depth)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (d dice) object(depth int) string {
	members := make([]string, d.IntN(4))
	for i := range members {
		members[i] = d.pick([]string{`"a"`, `"b"`, `"\u0061"`, `""`}) + ":" + d.json(depth)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (d dice) body() string {
	if d.IntN(15) == 0 {
		return d.pick([]string{"", "null", "[1]", "7", "a\xffb"})
	}
	var members []string
	for _, field := range [][2]string{
		{"b", d.pick([]string{"true", "false"})}, {"n", d.pick(numbers)}, {"m", d.pick(numbers)}, {"i", d.pick(numbers[:6])},
		{"s", d.pick(texts)}, {"t", d.pick(texts)}, {"at", d.pick(times)}, {"d", d.pick(durations)}, {"z", d.pick(zones)},
		{"l", d.array(1)}, {"o", d.object(1)}, {"x", d.json(2)}, {"y", d.json(2)}, {d.pick([]string{"x", "o", "w", "w"}), d.json(2)},
	} {
		if d.IntN(20) > 0 {
			members = append(members, fmt.Sprintf("%q:%s", field[0], field[1]))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// TestAgreesWithInterpreter builds one program for each of HIKYAKUC_ROUNDS
// seeds, starting at HIKYAKUC_SEED.
func TestAgreesWithInterpreter(t *testing.T) {
	t.Parallel()
	first := testkit.Number(t, "HIKYAKUC_SEED", 1)
	for round := range testkit.Number(t, "HIKYAKUC_ROUNDS", 1) {
		t.Run(fmt.Sprint("seed ", first+round), func(t *testing.T) { agree(t, dice{rand.New(rand.NewPCG(first+round, 0))}) })
	}
}

func agree(t *testing.T, d dice) {
	const expressions, messages = 600, 16
	var b batch
	for i := range expressions {
		// A condition is tried as it is. Any other value is spelt out, and
		// compared with the interpreter's spelling, which the id carries.
		text, spelling := d.expr("bool", 4, nil), "msg.id"
		if i%3 > 0 {
			text = d.expr("any", 3, nil)
			spelling = "'%x'.format(['%s'.format([[" + text + "].map(v, [type(v), v])])])"
			text = spelling + " == msg.id"
		}
		condition, speller := interpreter.MustCompile(text), interpreter.MustCompile(spelling)
		var trials []trial
		for range messages {
			m := newMessage(d.body())
			if v, err := speller.Eval(m, nil); err == nil {
				m.SetID(v.Value().(string))
			}
			trials = append(trials, trial{m, outcome(condition, m)})
		}
		if result := b.add(text, i%2 == 0, trials...); result.Interpreted != "" {
			t.Errorf("%s is interpreted: %s", text, result.Interpreted)
		}
	}
	values := 0
	for _, answer := range b.run(t) {
		if answer.Error == "" {
			values++
		}
	}
	t.Logf("of %d trials, %d compiled and %d gave a value", expressions*messages, len(b.trials), values)
	if values < expressions*messages/3 {
		t.Error("too few trials gave a value")
	}
}

func outcome(p *interpreter.Program, m *message.Message) string {
	holds, err := p.Holds(m, nil)
	if err != nil {
		return "error"
	}
	return strconv.FormatBool(holds)
}
