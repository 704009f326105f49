package jq

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/runtime/expr/jq/interpreter"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const pipeProgram = `{id, type, customer: .data.customer.id, email: .data.customer.email, amount: .data.amount, skus: [.data.items[].sku]}`

// oracle returns all the outputs of a program on the interpreter, in the form of an answer.
func oracle(program, body string) translatetest.Answer {
	p, err := interpreter.Compile(program, nil)
	var out []byte
	if err == nil {
		out, err = p.All(nil, message.New([]byte(body)))
	}
	if err != nil {
		return translatetest.Answer{Error: "error: " + err.Error()}
	}
	return translatetest.Answer{Output: out}
}

func show(a translatetest.Answer) string { return cmp.Or(a.Error, string(a.Output)) }

func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

func TestManualSuite(t *testing.T) {
	t.Parallel()
	var p translatetest.Program
	var programs []string
	var want []translatetest.Answer
	lines, translated := translatetest.Suite(t, "jq-manual.jsonl"), 0
	for _, line := range lines {
		var c struct {
			Program        string
			Input, Outputs json.RawMessage
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		answer := oracle(c.Program, string(c.Input))
		if !sameJSON([]byte("["+strings.ReplaceAll(strings.TrimSpace(string(answer.Output)), "\n", ",")+"]"), c.Outputs) {
			t.Logf("gojq differs from the manual: %s", c.Program)
			continue
		}
		req := p.Request(c.Program)
		req.NoFold = true
		result := TranslateAll(req)
		if result.Failed() {
			t.Fatalf("%s: %+v", c.Program, result.Problems)
		}
		if result.Interpreted == "" {
			translated++
		} else {
			t.Logf("interpreted for %s: %s", result.Interpreted, c.Program)
		}
		p.Add(req, result, message.New(c.Input))
		programs, want = append(programs, c.Program), append(want, answer)
	}
	for i, got := range p.Run(t) {
		if show(got) != show(want[i]) {
			t.Errorf("%s\n got %s\nwant %s", programs[i], show(got), show(want[i]))
		}
	}
	t.Logf("%d cases, %d right in gojq, %d of those translated", len(lines), len(want), translated)
	if translated*100 < len(want)*95 {
		t.Errorf("only %d of %d cases are translated", translated, len(want))
	}
}

// members joins what a format makes of each number below n.
func members(n int, format string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(all, ",")
}

func TestBehaviour(t *testing.T) {
	t.Parallel()
	const tooLong, tooBig, tooDeep = "a second's work", "256MiB", "recursion"
	deep := strings.Repeat("[", 9000) + strings.Repeat("]", 9000)
	table := `{"table":{` + strings.Repeat(`"other":"padding padding padding",`, 20000) + `"k":1}}`
	cases := []struct {
		program, body, want string
		fails               string // part of the error
		detail              string // part of its detail
		interpreted         bool
	}{
		{program: pipeProgram, body: `{"id":"e<1>","type":"t","data":{"amount":1.50,"customer":{"id":7},"items":[{"sku":"a"},{}]}}`,
			want: `{"amount":1.50,"customer":7,"email":null,"id":"e\u003c1\u003e","skus":["a",null],"type":"t"}`},

		// Input and output.
		{program: `[.]`, want: `[null]`},
		{program: `.a`, body: `{"a":`, fails: "not JSON"},
		{program: `{n: ($msg.bodyText | tonumber), json: $msg.json}`, body: `21.5`, want: `{"json":21.5,"n":21.5}`},
		{program: `$msg | [.bodyText, .json, (keys | length)]`, body: `warm`, want: `["warm",null,10]`},
		{program: `.a as $msg | $msg.b`, body: `{"a":{"b":1}}`, want: `1`},
		{program: `[(builtins | type), $msg.bodyText]`, body: `7`, want: `["array","7"]`, interpreted: true},
		{program: `builtins`, body: ` `, fails: "not JSON", interpreted: true},
		{program: `first(.[])`, body: `{"b":1,"a":2}`, want: `2`},
		{program: `.[] | {a: .}`, body: `[1]`, want: `{"a":1}`},
		{program: `.[] | {a: .}`, body: `[1,2]`, fails: "first(...), or collect them with [...]"},
		{program: `try (1, 2) catch 3`, fails: "second output"},
		{program: `builtins[]`, fails: "second output", interpreted: true},
		{program: `select(.a)`, body: `{}`},
		{program: `1, error("late")`, fails: "late"},
		{program: `1, error(builtins[0])`, fails: "raised an error", detail: "IN/1", interpreted: true},
		{program: `1, halt, error`, want: `1`},
		{program: `{a: [1, halt]}`},
		{program: `"x" | halt_error`, fails: "raised an error", detail: "halt error: x"},
		{program: `[nan]`, fails: "NaN"},
		{program: `try infinite catch 1`, fails: "infinity"},
		{program: `[.a, .b, .a + 1, .a == 9007199254740992, .a * .a]`, body: `{"a":9007199254740993,"b":1.10}`,
			want: `[9007199254740993,1.10,9007199254740994,false,81129638414606699710187514626049]`},
		{program: `.a`, body: `{"a":1,"\u0061":2}`, want: `2`},

		{program: `"x" | try halt_error("1") catch . | halt_error(1)`, fails: "raised", detail: "halt error: halt_error cannot be applied"},

		// An error gives the path and the kind of failure, and only its detail has values.
		{program: `{n: (.customer.ssn | tonumber)}`, body: `{"customer":{"ssn":"hunter2"}}`, fails: ".customer.ssn: tonumber cannot be applied to this value", detail: "hunter2"},
		{program: `[.items[] | .price * .qty]`, body: `{"items":[{"price":["hunter2"]}]}`, fails: ".items[].price and .items[].qty: cannot multiply: array", detail: "hunter2"},
		{program: `[.a[]]`, body: `{"a":"hunter2"}`, fails: ".a: cannot iterate over: string", detail: "hunter2"},
		{program: `.a.b`, body: `{"a":"hunter2"}`, fails: ".a.b: expected an object but got: string", detail: "hunter2"},
		{program: `.a as $a | 1 | startswith($a)`, body: `{"a":"hunter2"}`, fails: "startswith cannot be applied to: number", detail: "hunter2"},
		{program: `error("bad \(.a)")`, body: `{"a":"hunter2"}`, fails: "raised an error", detail: "bad hunter2"},
		{program: `(.a | tonumber) + (builtins | length)`, body: `{"a":"hunter2"}`, fails: "reading .a: tonumber", detail: "hunter2", interpreted: true},

		// Long objects and arrays are computed in parts.
		{program: `{` + members(9, `g%d: {`+members(9, `k%d: .a`)+`}`) + `}`, body: `{"a":0}`, want: `{` + members(9, `"g%d":{`+members(9, `"k%d":0`)+`}`) + `}`},
		{program: `{` + members(70, `k%02d: (.a + %[1]d)`) + `}`, body: `{"a":0}`, want: `{` + members(70, `"k%02d":%[1]d`) + `}`},
		{program: `{` + members(70, `k%02d: (.a + %[1]d)`) + `} | [length, .k69]`, body: `{"a":1}`, want: `[70,70]`},
		{program: `[` + members(70, `.a + %d`) + `]`, body: `{"a":0}`, want: `[` + members(70, `%d`) + `]`},
		{program: `try ([` + members(70, `1 / (.a - %d)`) + `] | length) catch "caught"`, body: `{"a":50}`, want: `"caught"`},

		// Paths through functions and variables, and ?// under what takes a first output.
		{program: `def leaves: if iterables // false then .[] | leaves else . end; leaves |= tostring`, body: `{"a":[1,{"b":null}]}`, want: `{"a":["1",{"b":"null"}]}`},
		{program: `def under(step; wanted): select(wanted), (step | under(step; wanted)); del(under(.[]?; . == 1))`, body: `[1,[2,1]]`, want: `[[2]]`},
		{program: `def drop(p): if type == "object" then del(p) | map_values(drop(p)) end; drop(.x)`, body: `{"x":1,"a":{"x":2}}`, want: `{"a":{}}`},
		{program: `def swap($n; f; g): if $n > 0 then swap($n - 1; g; f) else f end; path(swap(1; .a; .b))`, want: `["b"]`},
		{program: `. as $m | del($m.a)`, body: `{"a":1,"b":2}`, want: `{"b":2}`},
		{program: `(.[] | if .n then .n else error("no n in \(.id)") end) += 1`, body: `[{"id":7}]`, fails: "raised", detail: "no n in 7"},
		{program: `[first(. as [$a] ?// $b | $a) | if . then error end]`, body: `[1]`, want: `[null]`},
		{program: `.[-1] |= (. as [$a] ?// $b | select($b == null))`, body: `[]`, fails: "should not be negative"},
		{program: `first({"a\(1, 2)", b})`, body: `{"a1":1}`, want: `{"a1":1,"b":null}`},
		{program: `if . == 0 then 0` + strings.Repeat(" elif . == 1 then 1", 250) + ` else "last" end`, want: `"last"`},

		// Names and strings that are awkward in Go.
		{program: `.a as $run | .err as $err | def jq($value; len): [$value, len]; jq($run; $err), (.main // empty)`, body: `{"a":1,"err":2}`, want: `[1,2]`},
		{program: `.main as $x | .nil | .["a-b"] as $func | .a_b as $bodyPaths | [$func, $bodyPaths]`, body: `{"nil":{"a-b":1,"a_b":2}}`, want: `[1,2]`},
		{program: "{\"`*/\\n\": .[\"é\"], \"\\\"\": \"\ufeff\"}", body: `{"é":1}`, want: "{\"\\\"\":\"\ufeff\",\"`*/\\n\":1}"},

		// References.
		{program: `[{{env.N}}, "{{env.N}}", {{secrets.N}}, {{ env.B }}, {{env.EMPTY}}, {{env.CODE}}] # {{env.X}}`, want: `[42,"42","42",true,"","\" | error(\"\\(1)"]`},
		{program: `@uri "{{env.CODE}}=\("a b")"`, want: `"\" | error(\"\\(1)=a%20b"`},
		{program: `[{{env.N}}, @uri "{{env.CODE}}=\("a b")", (builtins | empty)]`, want: `[42,"\" | error(\"\\(1)=a%20b"]`, interpreted: true},
		{program: `{"k{{env.N}}": .["{{env.B}}"]}`, body: `{"true":1}`, want: `{"k42":1}`},
		{program: `{{secrets.KEY}} + 1`, fails: "cannot add: string"},
		{program: `error("{{secrets.KEY}}")`, fails: "raised an error"},
		{program: `{{secrets.KEY}} | tonumber, builtins`, fails: "tonumber cannot be applied to this value", interpreted: true},

		// Limits, which try cannot catch.
		{program: `try last(range(1e18)) catch 1`, fails: tooLong},
		{program: `until(false; .)`, fails: tooLong},
		{program: `last(range(1e18)), builtins`, fails: tooLong, interpreted: true},
		{program: `try ("x" * 1e9) catch 1`, fails: tooBig},
		{program: `"x" * 1e10`, fails: "too large"},
		{program: `.[1e8] = 1`, fails: tooBig},
		{program: `.[1e9] = 1`, fails: "too large"},
		{program: `"xxxx" * 1e7 | . + . | . + . | . + .`, fails: tooBig},
		{program: `reduce range(60) as $i (1; [., .]) | . == .`, fails: tooLong},
		{program: `reduce range(60) as $i (1; [., .])`, fails: tooLong},
		{program: `reduce range(60) as $i (3; . * .)`, fails: tooLong},
		{program: `def f: 1 + f; try f catch 1`, fails: tooDeep},
		{program: `def f: ` + strings.Repeat(".[] | ", 8) + `f; reduce range(1e6) as $i (1; {a: .}) | f`, fails: tooDeep},
		{program: `def f: ` + strings.Repeat(".a", 2000) + ` | f | .a; f`, fails: tooDeep},
		{program: `def f: f | .a; del(f)`, fails: tooDeep},
		{program: `def f(g): g, f(g | g); f(.) | empty`, fails: tooDeep},
		{program: `reduce range(1e6) as $i (1; [.]) | tojson`, fails: tooDeep},
		{program: `reduce range(20000) as $i (1; [.])`, fails: "nested deeper"},

		// Work that must stay within them.
		{program: `reduce range(1e5) as $i ([]; . + [$i]) | length`, want: `100000`},
		{program: `reduce range(1e5) as $i (""; . + "ab") | length`, want: `200000`},
		{program: `reduce range(1e5) as $i ({}; .["k\($i)"] = (.["k\($i)"] // 0) + 1) | length`, want: `100000`},
		{program: `reduce range(1e5) as $i ({}; . + {"k\($i)": $i}) | length`, want: `100000`},
		{program: `reduce range(1e5) as $i ({}; .all["k\($i % 50000)"] += [$i]) | .all.k1`, want: `[1,50001]`},
		{program: `[range(1e5)] | .[] += 1 | del(.[] | select(. > 2))`, want: `[1,2]`},
		{program: `[range(40)] + [1] + [2] | [. + [3], . + [4]] | map(.[-2:])`, want: `[[2,3],[2,4]]`},
		{program: `.table as $t | [range(1e5) | "k" | $t[.]] | add`, body: table, want: `100000`},
		{program: `[([..] | length), . == ., (flatten | length), (walk(.) | tojson | length)]`, body: deep, want: `[9000,true,0,18000]`},
		{program: `def fib: if . < 2 then . else (. - 1 | fib) + (. - 2 | fib) end; 25 | fib`, want: `75025`},
		{program: `def count: if . < 10000 then . + 1 | count end; 0 | count`, want: `10000`},
	}
	p := translatetest.Program{Values: map[string]string{"N": "42", "B": "true", "CODE": `" | error("\(1)`, "KEY": "hunter2"}}
	for _, c := range cases {
		req := p.Request(c.program)
		result := Translate(req)
		if result.Failed() || (result.Interpreted != "") != c.interpreted {
			t.Fatalf("%s: problems %+v, interpreted %q", c.program, result.Problems, result.Interpreted)
		}
		p.Add(req, result, message.New([]byte(c.body)))
	}
	for i, got := range p.Run(t) {
		c := cases[i]
		if string(got.Output) != c.want || (got.Error == "") != (c.fails == "") || !strings.Contains(got.Error, c.fails) ||
			got.Panicked || strings.Contains(got.Error, "hunter2") ||
			!strings.Contains(got.Detail, c.detail) || c.detail == "" && strings.Contains(got.Detail, "hunter2") {
			t.Errorf("%s\n got %.200s\nwant %s%s", c.program, show(got), c.want, c.fails)
		}
	}
}
