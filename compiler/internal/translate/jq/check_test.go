package jq

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

func translateAlone(program string) translate.Result {
	return Translate(translate.Request{Func: "transform", Text: program, Unit: new(translate.Unit)})
}

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		marked        string // the program, with « and » around the span
		message, help string
		warning       bool
	}{
		{marked: `.a | «selct»(.b)`, message: `unknown function "selct"`, help: `did you mean "select"?`},
		{marked: `{lenght: "lenght", n: «lenght»}`, message: "unknown function", help: `"length"`},
		{marked: `def total: 1; "\(«totl»)"`, message: "unknown function", help: `"total"`},
		{marked: `{a: «customer_id»}`, message: "unknown function", help: "write .customer_id"},
		{marked: `map(.) | «map»(.a; .b)`, message: "it takes 1, not 2", help: `";"`},
		{marked: `(def f: 1; f) | «f»`, message: "unknown function"},
		{marked: `. as $item | «$iten»`, message: "unknown variable $iten", help: `"$item"`},
		{marked: `(. as $x | $x) | {«$x»}`, message: "unknown variable $x"},
		{marked: "# nope\n«nope»", message: "unknown function"},
		{marked: `break «$out»`, message: "unknown label $out"},
		{marked: `«env».HOME`, message: "not available", help: "{{env.NAME}}"},
		{marked: `«$ENV».HOME`, message: "not available", help: "{{env.NAME}}"},
		{marked: `«.items[]»`, message: "several outputs", help: "first(...)", warning: true},
		{marked: `«{id, sku: .items[].sku}»`, message: "several outputs", warning: true},
		{marked: `«.a, .b»`, message: "several outputs", warning: true},
		{marked: `«..»`, message: "several outputs", warning: true},
		{marked: `«input»`, message: "not available"},
		{marked: `«inputs»`, message: "not available"},
		{marked: `«debug»("x")`, message: "not available"},
		{marked: `«stderr»`, message: "not available"},
		{marked: `«keys_unsorted»`, message: "not available", help: "use keys"},
		{marked: `«$__loc__»`, message: "not available"},
		{marked: `«import» "a" as a; .`, message: "cannot be imported"},
		{marked: `«»`, message: "empty"},
		{marked: `«def f: 1;»`, message: "empty"},
		{marked: `«_nope»`, message: "not defined"},
		{marked: `{a: 1 «]»`, message: "unexpected token"},
		{marked: ".a «|»\n", message: "ends too soon"},
		{marked: `.a + «"abc»`, message: "unterminated"},
		{marked: `.a == «'»x'`, message: "unexpected token", help: "double quotes"},
		{marked: `"é«\q»"`, message: "invalid escape"},
		{marked: `{{env.A}} + "{{ secrets.B }}" «]»`, message: "unexpected token"},
		{marked: `{{env.A}} + "{{ secrets.B }}" + «nope»`, message: "unknown function"},
		{marked: `.«{{env.KEY}}»`, message: "reference cannot stand here"},
		{marked: `.a | «test»("(")`, message: "invalid regular expression", warning: true},
		{marked: `«gsub»("a"; "b"; "x")`, message: "unsupported regular expression flag", warning: true},
		{marked: `.a | «@base32»`, message: "unknown format", warning: true},
	} {
		program := strings.NewReplacer("«", "", "»", "").Replace(c.marked)
		problems := translateAlone(program).Problems
		if len(problems) != 1 {
			t.Errorf("%s: got %+v", program, problems)
			continue
		}
		p := problems[0]
		marked := program[:p.At.From] + "«" + program[p.At.From:p.At.To] + "»" + program[p.At.To:]
		if marked != c.marked || p.Warning != c.warning || !strings.Contains(p.Message, c.message) || !strings.Contains(p.Help, c.help) {
			t.Errorf("%s: got %s, %+v", c.marked, marked, p)
		}
	}
}

func TestEveryUnknownNameIsReportedInOrder(t *testing.T) {
	var starts []int
	for _, p := range translateAlone(`foo($a) | foo(1)`).Problems {
		starts = append(starts, p.At.From)
	}
	if !slices.Equal(starts, []int{0, 4, 10}) {
		t.Errorf("got problems at %v", starts)
	}
}

func TestReads(t *testing.T) {
	const program = `. as $m | {id, n: [.data.items[].sku | $m.unit], e: (.data | .user.email)}`
	var got []string
	for _, read := range translateAlone(program).Reads {
		got = append(got, strings.Join(read.Keys, "/")+" at "+program[read.At.From:read.At.To])
	}
	slices.Sort(got)
	want := []string{"data at .data", "data/items at .data.items", "data/user/email at .user.email", "id at id", "unit at .unit"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatFallsBack(t *testing.T) {
	for program, want := range map[string]string{
		`builtins`:                              "the builtin builtins/0",
		strings.Repeat(".a + 1 | ", 2000) + ".": "very long",
		`path(1)`:                               "a computed value",
		`.a as $a | del($a.b)`:                  "a computed value",
		`del(try .a catch .b)`:                  "catch",
		`del(error("\(.a) \(.b)"))`:             "a computed message",
		`def _add(a; b): 1; .a += 1`:            "_add",
		strings.Repeat(".[] | ", 100) + ".":     "nesting",
		"def f(g): g | g; " + strings.Repeat("f(", 40) + ".a" + strings.Repeat(")", 40): "too large",
	} {
		if result := translateAlone(program); result.Failed() || !strings.Contains(result.Interpreted, want) {
			t.Errorf("%s: interpreted %q, problems %+v", program, result.Interpreted, result.Problems)
		}
	}
}

func TestEveryBuiltinIsTranslated(t *testing.T) {
	var interpreted []string
	for _, key := range libraryFunctions() {
		name, arity, _ := strings.Cut(key, "/")
		if _, gone := unavailable[name]; gone {
			continue
		}
		if arity != "0" {
			name += "(.a" + strings.Repeat("; .a", int(arity[0]-'1')) + ")"
		}
		if result := translateAlone(name); result.Failed() || result.Interpreted != "" {
			interpreted = append(interpreted, key)
		}
	}
	if want := []string{"builtins/0", "jn/2", "yn/2"}; !slices.Equal(interpreted, want) {
		t.Errorf("got %q, want %q", interpreted, want)
	}
}

func TestCodeGrowsLinearly(t *testing.T) {
	for _, stage := range []string{"(.a, .b)", "if .a then .b else .c end", "(.a // .b)", "(try .a catch .b)", "(. == .)", "(.[]? // 1)"} {
		size := func(stages int) int {
			result := translateAlone(strings.Repeat(stage+" | ", stages) + ".")
			if result.Interpreted != "" {
				t.Fatalf("%s: interpreted for %s", stage, result.Interpreted)
			}
			return strings.Count(fmt.Sprintf("%#v", result.Func), "\n")
		}
		if small, large := size(10), size(20); large > 3*small {
			t.Errorf("%s: %d lines for 10 stages, %d for 20", stage, small, large)
		}
	}
}

// FuzzTranslate checks that no text causes a panic or a span outside it.
func FuzzTranslate(f *testing.F) {
	r, calls := rand.New(rand.NewPCG(1, 0)), directCalls()
	for range 50 {
		f.Add(". as $m | .b as $x | .c as $y | " + expand(r, 'Q', 2, calls))
	}
	f.Add(`{"a{{env.A}}", b: @uri "\({{secrets.B}})"} # "`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range translateAlone(text).Problems {
			if p.At.From < 0 || p.At.From > p.At.To || p.At.To > len(text) {
				t.Errorf("%+v", p)
			}
		}
	})
}

func TestOneOutputDrawsNoWarning(t *testing.T) {
	for _, program := range []string{
		`first(.items[])`, `[.items[]]`, `limit(1; .[])`, `select(.a)`, `map(.a)`, `.[] |= 1`, `any(.[]; .a)`, `walk(.)`, `sub("a"; "b")`, `add(.[])`,
		`reduce .[] as $x (0; . + $x)`, `until(. > 9; . + 1)`, `with_entries(.)`, `del(.a, .b)`, `.a | IN(1, 2)`, `isempty(.[])`, `pick(.a, .b)`,
		`all(.[]; .a)`, `nth(1; .[])`, `last(.[])`, `sort_by(.a, .b)`, `to_entries`, `INDEX(.id)`, `. as [$a, $b] | $a`, `map_values(.a)`,
	} {
		if problems := translateAlone(program).Problems; problems != nil {
			t.Errorf("%s: %+v", program, problems)
		}
	}
}

// Go's cost grows with the square of a function's size, so no function may grow with an object.
func TestLongObjectIsTranslatedInParts(t *testing.T) {
	result := translateAlone("{" + members(2000, "f%d: .a.b%[1]d") + "}")
	if result.Interpreted != "" {
		t.Fatal("interpreted for", result.Interpreted)
	}
	for part := range strings.SplitSeq(fmt.Sprintf("%#v", result.Func), "jq.Part(") {
		if reads := strings.Count(part, "run.Reach("); reads > partSize {
			t.Fatalf("one function reads %d fields", reads)
		}
	}
}

func TestNeeds(t *testing.T) {
	for program, want := range map[string]translate.Need{
		`select(.total > {{env.X}})`:            translate.NeedsText,
		`.total * {{env.X}}`:                    translate.NeedsNumber,
		`.total > ("{{env.X}}" | tonumber)`:     translate.NeedsText,
		`[limit({{env.X}}; .[])]`:               translate.NeedsNumber,
		`.[:{{env.X}}]`:                         translate.NeedsText,
		`{a: {{env.X}}, b: (.b + "{{env.X}}")}`: 0,
	} {
		if got := translateAlone(program).Needs[translate.Ref{Name: "X"}]; got != want {
			t.Errorf("%s: got %d, want %d", program, got, want)
		}
	}
}
