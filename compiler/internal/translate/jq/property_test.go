package jq

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/expr/jq"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// grammar maps each placeholder to its forms: Q is a query, P a path, L a leaf
// and R a regular expression. Every program ends, and builds little.
var grammar = map[byte][]string{
	'L': {
		".", ".", ".a", ".b", ".c", ".a", ".b", ".a.b", ".[0]", ".[]", ".[]?", ".a?", "$x", "$y", "$x", "$y", "$m.a", "$m.b", "$m.c", "$m[]",
		"1", "0", "-1", "2.5", `"a"`, `"b"`, "null", "true", "false", "[]", "{}", `[1,"a"]`, `{"a":[2]}`, "empty",
	},
	'R': {`"a"`, `"(?<n>[a-c])(x)?"`, `""`, `"b*"`, `"^|é"`, `"\\b"`, `"("`, "L"},
	'P': {
		".", ".a", ".b", ".a.b", ".[0]", ".[-1]", ".[2]", ".[]", ".[]?", ".a?", ".[L]", ".[1:]", ".[L:L]", ".a[]", "..", "first", "empty",
		"(P | P)", "(P | P)", "(P, P)", "(P // P)", "(P)?", "(P | select(Q))", "if Q then P else P end", "first(P)", "limit(L; P)", "nth(1; P)",
		"getpath(L)", `getpath(["a", L])`, "(L as $x | P)", "(def f: P; f)", "(def f(g): g | P; f(P))", "(def f($x): .[$x]; f(L))",
		"limit(5; recurse(P))", "(label $out | P, break $out)", "numbers", "error",
		"(def f($n): if $n > 0 then P | f($n - 1) else . end; f(2))", "(def f($n; g; h): select(h), (select($n > 0) | g | f($n - 1; g | P; h)); f(2; P; Q))",
		"(def f($n; g; h): if $n > 0 then f($n - 1; h; g) else g end; f(L | length % 3; P; P))", "(def f: ., (.[]? | f); f)",
		"(. as $z | $z | P)", "(try P catch empty)", `(try P catch error("\(.)!"))`, `error("no \(.a.b) in \(type)")`, "error({a, $x})",
		"(L as [$x] ?// $y | P)", "first(L as [$x] ?// $y | P)",
	},
	'Q': {
		"(Q | Q)", "(Q | Q)", "(Q | Q)", "(L | Q)", "(Q, Q)", "(Q, Q)", "[Q]", "[Q]", "[Q, Q]", "(Q)?", "(Q)?", "P",
		"{a: Q, b: Q}", "{b: [Q], a: Q, b: L}", "{(Q): Q}", `{a, $x, "k\(Q)": L}`, "{c: {a: Q}, a: [Q]}", `{b: Q, "\(Q)", c}`,
		"(Q + Q)", "(Q - Q)", "(Q * Q)", "(Q / Q)", "(Q % Q)", "(-(Q))", "(Q == Q)", "(Q < Q)", "(Q >= Q)", "(Q != Q)",
		"(Q and Q)", "(Q or Q)", "(Q // Q)", "(Q)[Q]", "(Q)[Q:Q]", "(Q)[:Q]", "(Q).a[L]?", `"<\(Q)|\(Q)>"`, `@json "\(Q)"`, `@uri "a \(Q)"`,
		"if Q then Q end", "if Q then Q elif Q then Q else Q end", "select(Q)", "(try Q catch Q)", "(try Q catch .)", "error(Q)",
		"(Q as $x | Q)", "(Q as [$x, $y] | Q)", "(Q as {a: $x, $b, (L): [$y]} | [$b, Q])", "(Q as [$x] ?// {a: $y} ?// $y | Q)",
		"reduce (Q) as $x (Q; Q)", "foreach (Q) as $y (Q; Q)", "foreach (Q) as [$x] (L; Q; Q)",
		"reduce (Q) as $x (L; P = Q)", "reduce (Q) as $x ({}; .[$x | tostring] += L)", "reduce $m[] as $x (L; P |= Q)",
		"reduce $m[] as $x ({}; . as $y | .a.b = $x | if Q then .c = [$y, .a] else . + {b: Q} end)",
		"(label $out | Q, break $out, Q)", "(label $out | Q | if Q then break $out else . end)",
		"(def f: Q; Q | f)", "(def f(g): [g, Q]; f(Q))", "(def f($x; $y): Q; f(Q; Q))", "(def f($x; g): x, g; f(Q; Q))",
		"(def f($n): if $n > 0 then Q | f($n - 1) else . end; f(2))", "(def f($n; g): if $n > 0 then g, f($n - 1; g | Q) else L end; f(2; Q))",
		"(def f($n; g): if $n > 0 then (g |= Q) | f($n - 1; g) else [path(g)] end; f(2; P))",
		"(first(Q as [$x] ?// $y | Q) | Q)", "(any(Q as {a: $x} ?// $y | Q; $x) | Q)", "(P |= (. as [$x] ?// $y | Q))", "walk(. as [$x] ?// $y | Q)",
		"reduce (Q) as [$x] ?// $y (L; Q)", "(foreach (Q) as [$x] ?// $y (L; Q; Q) | Q)", "(Q, halt, Q)",
		"(P = Q)", "(P = Q)", "(P |= Q)", "(P |= Q)", "(P += Q)", "(P *= L)", "(P //= Q)", "del(P)", "del(P)", "path(P)", "[path(P)]", "pick(P)",
		"first(Q)", "last(Q)", "limit(L; Q)", "skip(L; Q)", "nth(L; Q)", "isempty(Q)", "any(Q)", "all(Q; Q)", "IN(Q)", "IN(Q; L)",
		"limit(3; range(Q))", "limit(3; range(Q; Q; Q))", "limit(3; repeat(1, Q))", "limit(4; while(Q; Q))", "limit(4; recurse(Q; Q))",
		"([0, .] | until(.[0] > 1; [.[0] + 1, (.[1] | Q)]))", "([0, .] | until(.[0] > 1; (.[1] | Q) as $x | [.[0] + 1, $x]))",
		"map(Q)", "map_values(Q)", "with_entries(Q)", "walk(Q)", "add(Q)", "([Q] | add)", "paths(Q)", "INDEX(Q)", "JOIN(L; Q)",
		"sort_by(Q)", "group_by(Q)", "unique_by(Q)", "min_by(Q)", "max_by(Q)", "fromstream(Q)", "fromstream(tostream)", "truncate_stream(Q)",
		"test(R)", `test(R; L)`, `match(R; "g")`, `capture(R; "gi")`, "scan(R)", "splits(R)", "split(R; null)", "sub(R; Q)", "gsub(R; Q)",
	},
}

func pick(r *rand.Rand, forms []string) string { return forms[r.IntN(len(forms))] }

// directCalls returns a call of each builtin that takes only values, and each operator.
func directCalls() []string {
	calls := []string{
		"$x + $y", "$x - $y", "$x * $y", "$x / $y", "$x % $y", "-.", "+.", "$x < $y", "$x == $y", ".[$x]", ".[$x:$y]",
		".[$x] = $y", ".[$x:$y] |= [1]", "del(.[$x], .[$y])", "del(.[$x:$y])", "getpath([$x, $y])", "setpath([$x, $y]; 1)", "delpaths([[$x, $y], [$x]])",
		"@html", "@uri", "@urid", "@csv", "@tsv", "@sh", "@base64", "@base64d", "@base64d | [length, explode, ascii_upcase, tojson, .[1:], indices($x)]",
		"abs", "fma(.; $x; $y)", "flatten", "values", "scalars", "finites", "normals", "paths", "any", "all", "first", "last", "in($x)", "getpath($x)",
		"gmtime", "gmtime | mktime", "todate", "fromdate", "strftime($x)", "strptime($x)", "[., nan] | sort | tojson",
		"match($x)", "test($x)", "capture($x)", "scan($x)", "nth($x)", "combinations(2)", "localtime", "strflocaltime($x)",
		`match($x; "g")`, `gsub($x; $y)`, "splits($x)",
	}
	for _, key := range libraryFunctions() {
		_, isMethod := methods[key]
		_, isSelector := selectors[key]
		if _, isMath := mathFunctions[key]; !isMethod && !isSelector && !isMath {
			continue
		}
		call := strings.NewReplacer("/0", "", "/1", "($x)", "/2", "($x; $y)").Replace(key)
		calls = append(calls, call)
	}
	return calls
}

func expand(r *rand.Rand, symbol byte, depth int, calls []string) string {
	forms := grammar[symbol]
	switch {
	case symbol == 'Q' && r.IntN(8) == 0:
		return "(" + pick(r, calls) + ")"
	case symbol == 'Q' && (depth <= 0 || r.IntN(6) == 0):
		forms = grammar['L']
	case symbol == 'P' && depth <= 0:
		forms = forms[:slices.Index(forms, "(P | P)")]
	}
	var b strings.Builder
	for _, c := range []byte(pick(r, forms)) {
		if _, isSymbol := grammar[c]; isSymbol {
			b.WriteString(expand(r, c, depth-1, calls))
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

var scalars = []string{
	"null", "true", "false", "0", "1", "2", "-1", "3", "-0", "1.0", "1.50", "-0.5", "-2.5", "1e2", "1e1000",
	"9007199254740993", "9223372036854775807", "-9223372036854775808", "123456789012345678901234567890123456",
	`""`, `"a"`, `"b"`, `"a"`, `"abcab"`, `"A b,é\u00e9\n<'\""`, `"12"`, `"-1.e1"`, `" x "`, `"true"`, `"[1, {\"a\": 2.0}]"`, `"1 2"`, `"%4+%41"`, `"/+8="`,
	`"2015-03-05T23:51:47Z"`, `"%Y"`, `"csv"`, `"a long string with ééééééé past the width of a preview"`,
}

func randomJSON(r *rand.Rand, depth int) string {
	kind := r.IntN(4)
	if depth == 0 || kind < 2 {
		return pick(r, scalars)
	}
	parts := make([]string, r.IntN(4))
	for i := range parts {
		parts[i] = randomJSON(r, depth-1)
		if kind == 3 {
			parts[i] = pick(r, []string{`"a"`, `"b"`, `"c"`, `"\u0061"`, `"key"`, `"value"`, `"start"`, `"end"`}) + ": " + parts[i]
		}
	}
	if kind == 3 {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func randomBody(r *rand.Rand) string {
	return `{"c":` + randomJSON(r, 2) + `,"a":` + randomJSON(r, 3) + `,"b":` + randomJSON(r, 2) + "}"
}

// cutPreview matches a fault of gojq: when a deletion fails on a value from which
// it has already deleted something, the message breaks off at that place.
var cutPreview = regexp.MustCompile(`delpaths\(.* but got: (array|object) \([^()]*[\[,:]\)`)

// quotesValue matches what only a value of a generated body could put into an error.
var quotesValue = regexp.MustCompile(`abcab|90071992|123456789|2015|long string|1\.50|"|\btrue\b`)

// agree runs programs on random bodies, and holds them to the interpreter. The
// message of an error is compared where the program catches it.
func agree(t *testing.T, r *rand.Rand, programs []string, bodies int) {
	var p translatetest.Program
	var trials [][2]string
	interpreted := 0
	for _, program := range programs {
		program = ". as $m | .b as $x | .c as $y | " + program
		req := p.Request(program)
		req.NoFold = r.IntN(2) == 0
		result := TranslateAll(req)
		if result.Failed() {
			t.Fatalf("%s: %+v", program, result.Problems)
		}
		if result.Interpreted != "" {
			interpreted++
			continue
		}
		messages := make([]*message.Message, bodies)
		for i := range messages {
			body := randomBody(r)
			messages[i], trials = message.New([]byte(body)), append(trials, [2]string{program, body})
		}
		p.Add(req, result, messages...)
	}
	if interpreted*10 > len(programs) {
		t.Errorf("%d of %d programs were not translated", interpreted, len(programs))
	}
	reported := ""
	for i, got := range p.Run(t) {
		program, body := trials[i][0], trials[i][1]
		want := oracle(program, body)
		if strings.Contains(want.Error, jq.ErrTooLong.Error()) { // it goes by the clock, and the machine may have stalled
			want = oracle(program, body)
		}
		for _, text := range []string{got.Error, want.Error} {
			if quotesValue.MatchString(text) {
				t.Fatalf("%s\n  on %s\nquotes a value: %s", program, body, text)
			}
		}
		if !got.Panicked && got.Error == "" && cutPreview.Match(want.Output) {
			continue
		}
		if program != reported && (got.Panicked || (got.Error == "") != (want.Error == "") || string(got.Output) != string(want.Output)) {
			reported = program
			t.Errorf("%s\n  on %s\n got %.600s\nwant %.600s", program, body, show(got), show(want))
		}
	}
}

func TestBuiltinsAgreeWithInterpreter(t *testing.T) {
	t.Parallel()
	var programs []string
	for calls := range slices.Chunk(directCalls(), 4) {
		programs = append(programs, ".a | [try ("+strings.Join(calls, ") catch .], [try (")+") catch .] | tojson")
	}
	agree(t, rand.New(rand.NewPCG(testkit.Number(t, "HIKYAKUC_SEED", 1), 0)), programs, 400*int(testkit.Number(t, "HIKYAKUC_ROUNDS", 1)))
}

func TestProgramsAgreeWithInterpreter(t *testing.T) {
	t.Parallel()
	calls := directCalls()
	for round := range testkit.Number(t, "HIKYAKUC_ROUNDS", 1) {
		r := rand.New(rand.NewPCG(testkit.Number(t, "HIKYAKUC_SEED", 1), round))
		programs := make([]string, 250)
		for i := range programs {
			frame := pick(r, []string{"Q", ".a | Q", "try Q catch .", "try (.a | Q) catch ."})
			programs[i] = strings.Replace(frame, "Q", expand(r, 'Q', 2+r.IntN(2), calls), 1)
		}
		agree(t, r, programs, 25)
	}
}
