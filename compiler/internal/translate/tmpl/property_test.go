package tmpl

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Each round builds one program. HIKYAKUC_SEED and HIKYAKUC_ROUNDS run others.
func TestAgreesWithTextTemplate(t *testing.T) {
	t.Parallel()
	first := testkit.Number(t, "HIKYAKUC_SEED", 1)
	for seed := first; seed < first+testkit.Number(t, "HIKYAKUC_ROUNDS", 1); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { compareRound(t, seed) })
	}
}

func compareRound(t *testing.T, seed uint64) {
	const templates, messagesEach = 300, 8
	type trial struct {
		text string
		m    *message.Message
	}
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	var p translatetest.Program
	var trials []trial
	for range templates {
		req := p.Request(g.template())
		result := Translate(req, Text)
		if result.Failed() { // a mistake of type, which the interpreter finds only if it gets there
			continue
		}
		var messages []*message.Message
		for range messagesEach {
			messages = append(messages, sample(g.body()))
			trials = append(trials, trial{req.Text, messages[len(messages)-1]})
		}
		p.Add(req, result, messages...)
	}
	rendered := 0
	for i, got := range p.Run(t) {
		want, err := interpret(trials[i].text, trials[i].m)
		if got.Panicked || (err != nil) != (got.Error != "") || err == nil && want != string(got.Output) {
			t.Fatalf("%s\non %s\n got %q %s\nwant %q %v", trials[i].text, trials[i].m.Body(), got.Output, got.Error, want, err)
		}
		if err == nil {
			rendered++
		}
	}
	t.Logf("%d trials, %d without an error", len(trials), rendered)
	if rendered < templates*messagesEach/3 {
		t.Error("too few trials got to the end of their template")
	}
}

// Whatever an action gives, a JSON body keeps the members that its template wrote.
func TestActionIsOneJSONValue(t *testing.T) {
	t.Parallel()
	g := generator{Rand: rand.New(rand.NewPCG(testkit.Number(t, "HIKYAKUC_SEED", 1), 1))}
	var p translatetest.Program
	var texts []string
	for range 60 {
		req := p.Request(g.fill(3, `{{$r := $}}{"a":{{<any>}},"b":"{{<any>}}","c":[{{<text>}}]}`))
		if result := Translate(req, Body); !result.Failed() {
			p.Add(req, result, sample(g.body()), sample(g.body()), sample(g.body()))
			texts = append(texts, req.Text)
		}
	}
	rendered := 0
	for i, got := range p.Run(t) {
		if got.Error != "" && !got.Panicked {
			continue
		}
		if root, ok := value.Parse(string(got.Output)); !ok || root.Len() != 3 {
			t.Errorf("%s gave %s%s", texts[i/3], got.Output, got.Error)
		}
		rendered++
	}
	if rendered < len(texts) {
		t.Errorf("only %d trials got to the end of their template", rendered)
	}
}

// A generator writes templates, and bodies that mostly have the shape that they expect.
type generator struct {
	*rand.Rand
	variables []string
	inRange   bool
	newDot    bool
	canCall   bool
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// fill picks a form, and replaces each <name> in it with a part of that name.
func (g *generator) fill(depth int, forms ...string) string {
	var out strings.Builder
	for rest := g.pick(forms...); ; {
		before, after, found := strings.Cut(rest, "<")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var name string
		name, rest, _ = strings.Cut(after, ">")
		out.WriteString(g.part(name, depth-1))
	}
}

func (g *generator) part(name string, depth int) string {
	leaf := depth <= 0 || g.IntN(2) == 0
	switch {
	case name == "json":
		return g.json(depth)
	case name == "int":
		return g.pick("0", "1", "2", "0", "1", "3", "-1")
	case name == "list":
		return g.fill(depth, "$r.json.list", "$r.json.list", "$r.json.obj", "$r.headers", "<int>", "<any>", "(slice $r.json.list <int>)")
	case name == "text" && leaf:
		return g.fill(depth, "$r.json.s", "$r.json.s", "$r.subject", "$r.id", `""`, `"a"`, `" É'\n"`, "(str <any>)", `(header $r.headers "x-api-id")`)
	case name == "text":
		return "(" + g.fill(depth, "lower <text>", "<text> | upper", "trim <any>", "replace <text> <text> <text>", "truncate <int> <text>",
			"json <any>", "join <text> <list>", "b64enc <text>", "b64enc <text> | b64dec", "sha256 <text>", "print <any> <any> <any>",
			"println <any> <any>", `printf "%v|%5v" <any> <any>`, "html <any>", "js <any>", "urlquery <any>", "js <any> <any>",
			"slice <text> <int>", "slice <text> 0 <int>", `$r.receivedAt.Format <text>`) + ")"
	case name == "number":
		return g.fill(depth, "$r.json.n", "$r.json.n", "<int>", "1.5", "9007199254740993", "(len <text>)", "(len <list>)", "$r.receivedAt.Day")
	case leaf:
		return g.leaf()
	}
	return g.fill(depth, "<text>", "<number>", "<list>", "(and <any> <any>)", "(or <any> <any> <any>)", "(<any> | or <any>)", "(not <any>)",
		"(default <any> <any>)", "(eq <any> <any>)", "(eq <text> <text> <text>)", "(ne <number> <number>)", "(lt <number> <number>)",
		"(ge <text> <text>)", "(le <number> <any>)", "(gt <number> <number>)", "(contains <text> <text>)", "(hasPrefix <text> <text>)",
		"(index <list> <int>)", `(index $r.json "obj" "a")`, `(index <any> "a")`, "(index $r.json.obj <text>)", "(or <any>).a",
		"(and (not <any>) (eq <text> <text>))")
}

func (g *generator) leaf() string {
	switch n := g.IntN(6); {
	case n < 2 && g.newDot:
		return g.pick(".", ".", ".", ".a", ".a.b")
	case n < 2:
		return g.pick(".json.a", ".json.obj.a", ".source", ".attributes.region", ".headers.Nope", ".json")
	case n < 4 && len(g.variables) > 0:
		return g.pick(g.variables...) + g.pick("", "", "", ".a")
	}
	return g.pick("$r.json.a", "$r.json.b", "$r.json.a.b", "$r.json.obj.b", "$r.json.nope.a", "($r.json.a).b", "true", "false", "0.0")
}

// template binds the message to $r, so that it is at hand under any dot.
func (g *generator) template() string {
	g.canCall = false
	defined := g.scope(1, func() {})
	g.canCall = true
	return `{{define "t"}}{{$r := .}}` + defined + `{{end}}{{define "v"}}[{{.}}{{with .}}{{.a}}{{end}}]{{end}}{{$r := $}}` + g.scope(2, func() {})
}

func (g *generator) scope(depth int, enter func()) string {
	defer func(outer generator) { *g = outer }(*g)
	enter()
	var out strings.Builder
	for range 1 + g.IntN(2) {
		out.WriteString(g.action(depth))
	}
	return out.String()
}

func (g *generator) action(depth int) string {
	otherwise := func() string {
		if g.IntN(2) == 0 {
			return "{{end}}"
		}
		return "{{else}}" + g.scope(depth-1, func() {}) + "{{end}}"
	}
	switch n := g.IntN(14); {
	case n < 2 && depth > 0:
		return g.fill(3, "{{if <any>}}", "{{if <any>}}x{{else if <any>}}") + g.scope(depth-1, func() {}) + otherwise()
	case n < 3 && depth > 0:
		return g.fill(2, "{{with <any>}}", "{{with $r.json.obj}}") + g.scope(depth-1, func() { g.newDot = true }) + otherwise()
	case n < 6 && depth > 0:
		declared := [][]string{nil, {"$e"}, {"$i", "$e"}}[g.IntN(3)]
		head := "{{range "
		if declared != nil {
			head += strings.Join(declared, ", ") + " := "
		}
		return head + g.part("list", 1) + "}}" + g.scope(depth-1, func() {
			g.newDot, g.inRange, g.variables = true, true, append(g.variables, declared...)
		}) + otherwise()
	case n == 6:
		name, text := g.pick("$x", "$y"), g.part("any", 2)
		g.variables = append(g.variables, name)
		return "{{" + name + " := " + text + "}}{{" + name + "}}"
	case n == 7 && len(g.variables) > 0:
		if name := g.pick(g.variables...); name != "$e" { // a null item that is assigned to reads as missing
			return "{{" + name + " = " + g.part("any", 2) + "}}"
		}
	case n == 8 && g.inRange:
		return g.fill(2, "{{if <any>}}{{break}}{{end}}", "{{if <any>}}{{continue}}{{end}}", "{{break}}", "{{continue}}")
	case n == 9 && g.canCall:
		return g.fill(2, `{{template "t" $r}}`, `{{template "v" <any>}}`, `{{template "v"}}`)
	}
	return g.fill(4, "{{<any>}}", " {{- <any> -}} ;", "{{<text>}},", "{{<any> | json}}")
}

func (g *generator) body() string {
	if g.IntN(12) == 0 {
		return g.fill(3, "", "not JSON", "null", "<json>")
	}
	return g.fill(3, `{"s":`+g.jsonString()+`,"n":`+g.jsonNumber()+`,"a":<json>, "b":<json>,"list":[<json>,<json>],"obj":{"b":<json>,"a":<json>}}`)
}

func (g *generator) jsonString() string {
	return g.pick(`""`, `"a"`, `" Héllo "`, `"\u003cno value>"`, `"q\"\\\n&=\u2028\u007f\u0000"`, `"\ud83d\ude00b"`)
}

// No two of these have the same float64.
func (g *generator) jsonNumber() string {
	return g.pick("0", "1", "2", "-3", "1.50", "1e3", "20200219", "9007199254740993", "0.00001")
}

func (g *generator) json(depth int) string {
	if depth <= 0 || g.IntN(3) == 0 {
		return g.pick("null", "true", "false", "[ ]", "{}", g.jsonString(), g.jsonString(), g.jsonNumber(), g.jsonNumber())
	}
	return g.fill(depth, `{"a":<json>}`, `{"b":<json>,"\u0061":<json>}`, `{"a":1,"a":<json>}`, "[<json>, <json>]")
}
