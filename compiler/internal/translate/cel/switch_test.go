package cel

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A roster is the filters of the routes of one source, and bodies to try on them.
type roster struct {
	filters, bodies []string
	// With promised set, it has that many shared tests, and a switch that leaves one filter for each body.
	promised bool
	shared   int
}

// add includes a function that answers for each filter, and returns the number of shared tests.
func (r roster) add(p *translatetest.Program, fast bool) (shared int) {
	common, whole, by := new(translate.Common), p.Request(""), jen.Nil()
	if fast {
		common = FindCommon(r.filters)
	}
	var all translate.Result
	var guards [][]translate.Guard
	var names []jen.Code
	for _, text := range r.filters {
		req := p.Request(text)
		req.Common = common
		result := Translate(req)
		all.Decls = append(append(all.Decls, result.Func), result.Decls...)
		guards, names = append(guards, result.Guards), append(names, jen.Id(req.Func))
	}
	if s := NewSwitch(guards); fast && s != nil {
		name := whole.Unit.Claim(whole.Func, "switch")
		function, table := s.Declare(name, whole.Unit)
		all.Decls, by = append(all.Decls, function, table), jen.Id(name)
	}
	each := jen.Qual(translatetest.DriverPackage, "Each").Call(jen.Id("dst"), jen.Id("msg"), by, jen.List(names...))
	all.Func = translate.Declare(whole.Func, translate.RenderSignature(), nil, nil, []jen.Code{jen.Return(each)})
	var messages []*message.Message
	for _, body := range r.bodies {
		messages = append(messages, newMessage(body))
	}
	p.Add(whole, all, messages...)
	return len(common.Funcs)
}

var (
	switchedFields = []string{"msg.json.s", "msg.json['s']", "msg.json.n", "msg.json.i", "msg.json.x", "msg.json.o.a",
		"msg.headers['X-Kind']", "msg.attributes['kafka.offset']", "msg.attributes.a"}
	switchedConstants = []string{"''", "'a'", "'b'", "'12'", `'\ufffd'`, `'a\ufffd'`, "0", "-0.0", "1", "1u", "1.0", "1.5", "-1", "1e3",
		"9007199254740992", "9007199254740993", "9007199254740992.0", "9223372036854775807", "18446744073709551615u", "null", "true"}
)

func (d dice) guard(field string) string {
	field = d.pick([]string{field, field, field, field, d.pick(switchedFields)})
	form := d.pick([]string{"F == C", "F == C", "C == F", "F in [C, C, C]", "F in []", "(F == C || F in [C])", "(F == C || msg.json.b)", "F != C"})
	for strings.Contains(form, "C") {
		form = strings.Replace(form, "C", d.pick(switchedConstants), 1)
	}
	return strings.ReplaceAll(form, "F", field)
}

func (d dice) roster() (r roster) {
	field := d.pick(switchedFields)
	pool := []string{d.guard(field), d.expr("bool", 2, nil), d.expr("bool", 2, nil), d.expr("bool", 1, nil), d.expr("any", 1, nil)}
	for len(r.filters) < 8 {
		form := d.pick([]string{"G", "G && T", "G && T", "T && G", "T && G && T", "G && G", "T", "T || T", "T && (T || G)", "T ? G : T"})
		var text string
		for _, c := range form {
			switch c {
			case 'G':
				text += d.guard(field)
			case 'T':
				text += d.pick(pool)
			default:
				text += string(c)
			}
		}
		if result := Translate(translate.Request{Func: "f", Text: text, Unit: new(translate.Unit)}); !result.Failed() {
			r.filters = append(r.filters, text)
		}
	}
	for range 40 {
		r.bodies = append(r.bodies, d.body())
	}
	return r
}

func knownRosters() []roster {
	many := roster{promised: true, shared: 1, bodies: []string{`{"type":"t0","live":true}`, `{"type":"t49"}`}}
	for i := range 50 {
		many.filters = append(many.filters, fmt.Sprintf("msg.json.live && msg.json.type == 't%d'", i))
	}
	// Each turn of these loops reads the long text, which costs 1000 steps.
	const heavy, twin = "msg.json.l.all(x, msg.json.s != '')", "msg.json.l.all(x, msg.json.s != 'a')"
	loops := func(turns int) string {
		return fmt.Sprintf(`{"n":4,"s":"%s","l":[%s0]}`, strings.Repeat("x", 64_000), strings.Repeat("0,", turns))
	}
	return []roster{
		many,
		{
			promised: true, shared: 1, bodies: []string{`{"n":404,"l":[1]}`, `{"n":5e2}`},
			filters: []string{"msg.json.n in [404, 410] && 1 in msg.json.l.map(x, x)", "500 == msg.json.n && 1 in msg.json.l.map(x, x)", "msg.json.n == 1 || msg.json.n == 'a'"},
		},
		{ // terms that look alike
			bodies: []string{`{"n":3,"a":{"b":true},"a.b":false}`},
			filters: []string{
				"msg.json.n / 2 > 1", "msg.json.n / 2.0 > 1", "type(dyn(1)) == type(msg.json.n)", "type(dyn(1.0)) == type(msg.json.n)",
				"msg.json.a.b", "msg.json.`a.b`",
			},
		},
		{ // no later term hides that the budget is spent, and all loops of a filter have one
			bodies: []string{loops(1), loops(6000), loops(11_000)},
			filters: []string{
				heavy + " && msg.json.n == 1", heavy + " && msg.json.n == 2", heavy + " && msg.json.n == 3", heavy + " || true",
				heavy + " && " + twin, "msg.json.b || " + heavy, "msg.json.n > 0 && " + heavy + " && msg.json.b", "msg.json.n == 5 && " + twin,
			},
		},
	}
}

func TestSwitchesAndSharedTestsChangeNoAnswer(t *testing.T) {
	t.Parallel()
	d, rosters := dice{rand.New(rand.NewPCG(testkit.Number(t, "HIKYAKUC_SEED", 1), 0))}, knownRosters()
	for range 20 * testkit.Number(t, "HIKYAKUC_ROUNDS", 1) {
		rosters = append(rosters, d.roster())
	}
	var p translatetest.Program
	var shared, skipped, asked int
	for _, r := range rosters {
		r.add(&p, false)
		n := r.add(&p, true)
		if shared += n; r.promised && n != r.shared {
			t.Errorf("%q has %d shared tests, want %d", r.filters, n, r.shared)
		}
	}
	answers := p.Run(t)
	for _, r := range rosters {
		for i, body := range r.bodies {
			plain, fast := answers[i], answers[len(r.bodies)+i]
			if plain.Error+fast.Error != "" {
				t.Fatalf("%q on %.400s: %s%s", r.filters, body, plain.Error, fast.Error)
			}
			want, got := strings.Split(string(plain.Output), "\n"), strings.Split(string(fast.Output), "\n")
			for j, text := range r.filters {
				if got[j] != want[j] && (got[j] != "skipped" || want[j] != "false") {
					t.Errorf("%s\n\ton %.300s\n\tgot %s, want %s", text, body, got[j], want[j])
				}
			}
			n := strings.Count(string(fast.Output), "skipped\n")
			skipped, asked = skipped+n, asked+len(r.filters)
			if r.promised && n != len(r.filters)-1 {
				t.Errorf("the switch ruled out %d of %q on %s", n, r.filters, body)
			}
		}
		answers = answers[2*len(r.bodies):]
	}
	if shared < len(rosters) || skipped < asked/10 {
		t.Errorf("only %d tests were shared, and %d of %d filters ruled out", shared, skipped, asked)
	}
}
