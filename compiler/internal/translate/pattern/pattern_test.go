package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse/fallback"
)

// agree holds the program to package regexp, and reports whether it found a match by itself.
func agree(t *testing.T, c *Compiled, texts ...string) (own int) {
	t.Helper()
	oracle, p, gaveUp := fallback.Regexp(c.Source), c.Pattern, false
	if c.NeedsRegexp {
		p.Fallback = func(text string, spans []int) bool {
			gaveUp = true
			return oracle(text, spans)
		}
	}
	match := p.Matcher()
	for _, text := range texts {
		gaveUp = false
		got, want := make([]int, 2*c.Groups), make([]int, 2*c.Groups)
		found, wanted := match(text, got), oracle(text, want)
		if found != wanted || found && !slices.Equal(got, want) {
			t.Fatalf("%s on %q: got %t %v, want %t %v", c.Source, text, found, got, wanted, want)
		}
		if found && !gaveUp {
			own++
		}
	}
	return own
}

func expression(r *rand.Rand, depth int) (text string) {
	pick := func(words string) string {
		all := strings.Split(words, "~")
		return all[r.IntN(len(all))]
	}
	for range 1 + r.IntN(3) {
		if r.IntN(8) == 0 {
			text += pick(`^~$~\b~\B~(?m:^)~(?m:$)`)
			continue
		}
		if depth > 0 && r.IntN(3) == 0 {
			text += pick("(~(?:~(?P<x>~(?P<y>~(?i:") + expression(r, depth-1)
			if r.IntN(2) == 0 {
				text += "|" + expression(r, depth-1)
			}
			text += ")"
		} else {
			text += pick(`a~b~ab~k~ ~é~.~(?-s:.)~\S~\w~\d~[^a]~[ab]~[^é]~\pL~\x{fffd}`)
		}
		text += pick("~~~~*~+~?~*?~+?~??~{2}~{0,2}~{1,3}?~{2,}~{0}")
	}
	return text
}

func TestProgramsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(testkit.Number(t, "HIKYAKUC_SEED", 0), 1))
	pieces := []string{"a", "a", "a", "b", "b", "A", "k", " ", "1", "\n", "é", "\u212a", "\xff", "\xc3", "\xa9"}
	own := 0
	for range 10000 {
		c, problem := Regex([]string{"", "^"}[r.IntN(2)]+"(?P<all>"+expression(r, 2)+")"+expression(r, 1), nil)
		if problem != nil {
			t.Fatal(problem.Message)
		}
		texts := make([]string, 20)
		for i := range texts {
			for range r.IntN(10) {
				texts[i] += pieces[r.IntN(len(pieces))]
			}
		}
		own += agree(t, c, texts...)
	}
	if own < 10000 {
		t.Errorf("the programs found only %d matches themselves", own)
	}
}

func FuzzProgram(f *testing.F) {
	f.Add(`^(?P<a>\S+) (?P<b>.*?)"(?P<c>\d{1,3})?$`, `é x"12`)
	f.Add(`(?i)(?P<a>k|ab)+\b`, "abK \xff")
	f.Fuzz(func(t *testing.T, source, text string) {
		if c, problem := Regex(source, nil); problem == nil {
			agree(t, c, text)
		}
	})
}

func TestBacktrackingIsBounded(t *testing.T) {
	for _, source := range []string{`^(?P<a>(a+)+)$`, `(?P<a>.*a.*a.*a.*c)`, `^(?P<a>(?:aa|a)*)$`} {
		c, _ := Regex(source, nil)
		agree(t, c, strings.Repeat("a", 50000)+"b")
	}
}

func TestPlainPatternNeedsNoRegexp(t *testing.T) {
	c, _ := Regex(`^(?P<ip>\S+) \[(?P<time>[^\]]+)\] (?P<status>\d{3}) (?P<rest>.*)$`, nil)
	if c.NeedsRegexp || agree(t, c, "::1 [now] 200 é\nx") != 1 {
		t.Errorf("the program is %+v", c.Program)
	}
}

const combined = `203.0.113.9 - ann [10/Oct/2026:13:55:36 -0700] "GET /a?b=1 HTTP/1.1" 200 2326 "-" "curl/8.1 (x86_64)"`

func TestGrok(t *testing.T) {
	for _, test := range []struct{ pattern, text, want string }{
		{`%{IP:[client][ip]} %{URIPATHPARAM:path} %{NUMBER:took:float}( %{WORD:a.b})?`, "::1 / .50", `{"client":{"ip":"::1"},"path":"/","took":0.50}`},
		{`%{LOGLEVEL:level} (?<app.name>\w+) %{GREEDYDATA:message}`, "WARN db a\n\tat b", `{"level":"WARN","app":{"name":"db"},"message":"a\n\tat b"}`},
		{`%{INT:n}|x %{WORD:n}`, "x y", `{"n":"y"}`},
		{`%{COMBINEDAPACHELOG}`, combined, `{"source":{"address":"203.0.113.9"},"user":{"name":"ann"},"timestamp":"10/Oct/2026:13:55:36 -0700",` +
			`"http":{"request":{"method":"GET"},"version":"1.1","response":{"status_code":200,"body":{"size":2326}}},` +
			`"url":{"original":"/a?b=1"},"user_agent":{"original":"curl/8.1 (x86_64)"}}`},
	} {
		c, problem := Grok(test.pattern, nil)
		if problem != nil {
			t.Fatal(problem.Message)
		}
		if got, err := parse.Regex(c.Pattern)(nil, test.text); string(got) != test.want || agree(t, c, test.text) != 1 {
			t.Errorf("%s gave %s, %v", test.pattern, got, err)
		}
	}
}

func TestEveryGrokPatternCompiles(t *testing.T) {
	for name := range library() {
		if _, problem := Grok("%{"+name+":whole}", nil); problem != nil {
			t.Errorf("%s: %s", name, problem.Message)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	plain, _ := Regex(`^(?P<a>\S+) \S+ (?P<b>\S+) \[(?P<c>[^\]]+)\] "(?P<d>\S+) (?P<e>\S+) [^"]*" (?P<f>\d+) (?P<g>\d+) "(?P<h>[^"]*)" "(?P<i>[^"]*)"$`, nil)
	grok, _ := Grok(`%{COMBINEDAPACHELOG}`, nil)
	for name, c := range map[string]*Compiled{"regex": plain, "grok": grok} {
		for engine, match := range map[string]parse.Matcher{"program": c.Matcher(), "regexp": fallback.Regexp(c.Source)} {
			b.Run(name+"/"+engine, func(b *testing.B) {
				spans := make([]int, 2*c.Groups)
				for b.Loop() {
					match(combined, spans)
				}
			})
		}
	}
}
