package tmpl

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const sampleBody = `{"s":"Héllo","empty":"","null":null,"n":42,"f":12.50,"date":20200219,"big":9007199254740993,
	"huge":123456789012345678901234567890,"zero":0,"no":false,"list":[1,"x"],"ids":[9007199254740993,null],
	"obj":{"b":1,"a":null},"quote":"a\"b\\\n<","trap":"<no value>","url":"a b/c?d#%","dots":"..","dot":".",
	"host":"eu-1.example.com","base":"https://h.example/v1","a-b":"dash","rows":[{"k":1},{"k":2},{"k":3}],
	"inject":"1,\"role\":\"admin\"","tree":{"name":"a","kids":[{"name":"b","kids":[{"name":"c"}]},{"name":"d"}]}}`

func sample(body string) *message.Message {
	m := message.New([]byte(body))
	m.SetID("id-1")
	m.Source, m.Protocol, m.Subject = "shop", "http", "/in/a b"
	m.SetContentType("application/json")
	m.Header = message.Header{{Name: "X-Api-Id", Value: "first"}, {Name: "X-Api-Id", Value: "second"}, {Name: "Accept", Value: "*/*"}}
	m.SetAttribute("a.b", value.String("dotted"))
	m.SetAttribute("region", value.String("eu"))
	m.ReceivedAt = time.Date(2026, 1, 2, 3, 4, 5, 6e8, time.UTC)
	return m
}

// A want that starts with "error: " is part of the error.
var renderings = []struct {
	place      Place
	text, want string
}{
	// Values.
	{Text, `{{.id}} {{.source}} {{.protocol}} {{.subject}} {{.contentType}}`, "id-1 shop http /in/a b application/json"},
	{Text, `[{{.json.nope}}{{.json.nope.a.b}}{{.json.null}}{{.headers.Nope}}{{.attributes.nope}}]`, "[]"},
	{Text, `{{.json.null.a}}`, `error: cannot read field "a" of a null`},
	{Text, `{{.json.n.a}}`, `error: cannot read field "a" of a number`},
	{Text, `{{.json.list.a}}`, `error: of an array`},
	{Text, `{{range .json.ids}}{{if not .}}{{.a}}{{end}}{{end}}`, `error: of a null`},
	{Text, `{{.json.n}} {{.json.f}} {{.json.date}} {{.json.big}} {{.json.huge}}`, "42 12.50 20200219 9007199254740993 123456789012345678901234567890"},
	{Text, `{{1234567.0}} {{0.00001}} {{0x10}} {{'a'}} {{true}}`, "1.234567e+06 1e-05 16 97 true"},
	{Text, `{{.json.obj}} {{.json.list}} {{.json.ids}}`, "map[a:<nil> b:1] [1 x] [9007199254740993 <nil>]"},
	{Text, `{{.json.trap}}`, "<no value>"},
	{Text, `{{.receivedAt}}|{{.receivedAt.Unix}}|{{.receivedAt.Format "2006-02-01"}}|{{json .receivedAt}}`,
		`2026-01-02 03:04:05.6 +0000 UTC|1767323045|2026-02-01|"2026-01-02T03:04:05.6Z"`},
	{Text, `{{with .receivedAt}}{{.Year}} {{.Month}} {{printf "%02d" .Month}} {{.UnixMilli}} {{(.AddDate 0 0 1).Weekday}}{{end}}`,
		"2026 January 01 1767323045600 Saturday"},
	{Text, `{{.headers}} {{.attributes.region}} {{index .attributes "a.b"}} {{index .json "a-b"}}`, "map[Accept:*/* X-Api-Id:first] eu dotted dash"},
	{Text, `{{contains "\"receivedAt\":\"2026-01-02T03:04:05.6Z\"" (json .)}} {{len .}}`, "true 10"},

	// Functions.
	{Text, `{{json .json.obj}} {{json .json.nope}} {{json .json.quote}} {{.json.big | json}}`, `{"a":null,"b":1} null "a\"b\\\n\u003c" 9007199254740993`},
	{Text, `{{header .headers "x-api-id"}}[{{header .headers "nope"}}]{{header .headers (upper "accept")}}`, "first[]*/*"},
	{Text, `{{default "d" .json.nope}}{{default "d" .json.null}}{{default "d" .json.empty}}{{default "d" .json.zero}}{{default "d" .json.no}}`, "ddd0false"},
	{Text, `{{lower .json.s}} {{upper .json.s}} {{trim " x\n"}} {{replace "l" "L" .json.s}}`, "héllo HÉLLO x HéLLo"},
	{Text, `{{contains "ll" .json.s}} {{hasPrefix "ll" .json.s}}`, "true false"},
	{Text, `{{.headers.accept}} {{index .headers "x-api-id"}}`, "*/* first"},
	{Text, `{{lower .json.n}}`, "error: .json.n: lower needs a string, not a number"},
	{Text, `{{lower .json.nope}}`, "error: lower needs a string"},
	{Text, `{{join "," .json.ids}} {{join "," .json.date}} {{join "," .json.nope}}`, "9007199254740993,<nil> 20200219 <nil>"},
	{Text, `{{truncate 2 .json.s}} {{truncate 3 .json.s}} {{truncate 99 .json.s}}`, "H Hé Héllo"},
	{Text, `{{truncate -1 .json.s}}`, "error: negative"},
	{Text, `{{sha256 "abc"}}`, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
	{Text, `{{b64enc "a"}} {{b64dec "YQ=="}} {{len now}}`, "YQ== a 20"},
	{Text, `{{b64dec "YQ"}}`, "error: b64dec"},
	{Text, `{{str .json.big}}[{{str .json.nope}}{{urlquery .json.nope}}]{{urlquery .json.url}}`, "9007199254740993[]a+b%2Fc%3Fd%23%25"},
	{Text, `{{printf "%d %v %s %.2f %05d %x %d %v" .json.big .json.date .json.f .json.n .json.n .json.n .json.huge .json.ids}}`,
		"9007199254740993 20200219 12.50 42.00 00042 2a 123456789012345678901234567890 [9007199254740993 <nil>]"},
	{Text, `{{eq .json.n 42}} {{eq .json.n 42.0}} {{eq .json.big 9007199254740992}} {{lt .json.f 13}} {{eq .json.nope 1}}`, "true true false true false"},
	{Text, `{{eq .json.n "42"}}`, "error: cannot compare a number with a string"},
	{Text, `{{or .json.s .json.n.a}} {{and .json.no .json.n.a}}`, "Héllo false"},

	// Actions.
	{Text, "a {{- /* c */ -}} b {{- 1 -}} \n c", "ab1c"},
	{Text, `{{range $i, $r := .json.rows}}{{if eq $i 0}}{{continue}}{{else if eq .k 3}}{{break}}{{end}}{{$r.k}}{{end}}`, "2"},
	{Text, `{{range $k, $v := .json.obj}}{{$k}}={{$v}};{{end}}{{range 3}}{{.}}{{end}}{{range .json.nope}}x{{else}}none{{end}}`, "a=;b=1;012none"},
	{Text, `{{range .json.n}}{{end}}`, "error: range needs an array or object, not a number"},
	{Text, `{{with .json.nope}}a{{else with .json.tree}}{{.name}}{{end}}`, "a"},
	{Text, `{{$last := 0}}{{range .json.rows}}{{$last = .k}}{{end}}{{$last = $last}}{{$last}} {{print $last ($last = "x")}}`, "3 3x"},
	{Text, `{{define "t"}}{{.name}}({{range .kids}}{{template "t" .}}{{end}}){{end}}{{template "t" .json.tree}}`, "a(b(c())d())"},
	{Text, `{{block "a-b" .}}{{.source}}{{end}}{{block "a_b" .receivedAt}}{{.Year}}{{end}}`, "shop2026"},
	{Text, `{{$dst := .json.s}}{{$msg := .json.n}}{{$len := lower .id}}{{$type := .json.tmpl}}{{$é := .json.bodyPaths}}{{$main := .id}}{{$dst}}{{$msg}}{{len $len}}`, "Héllo424"},
	{Text, "`*/\n\x00é", "`*/\n\x00é"},
	{Text, ``, ""},

	{Body, `[` + strings.Repeat(`{{.json.n}},`, 70) + `{{$a := 1}}` + strings.Repeat(`{{$a}},`, 70) + `0]`, `[` + strings.Repeat("42,", 70) + strings.Repeat("1,", 70) + `0]`},
	{Text, strings.Repeat(`{{.id}} `, 70) + `{{.json.n.a}}`, `error: .json.n.a: cannot read`},

	// Limits.
	{Text, `{{define "t"}}{{template "t"}}{{end}}{{template "t"}}`, "error: 1000 nested"},
	{Text, `{{range 100000}}{{range 100000}}{{end}}{{end}}`, "error: 5,000,000 iterations"},
	{Text, `{{$s := printf "%999999s" ""}}{{range 1000}}{{if contains "x" $s}}x{{end}}{{end}}`, "error: 256MiB"},
	{Text, `{{printf (replace " " "%999999[1]d" (printf "%999s" "")) 1}}`, "error: 256MiB"},

	// JSON bodies.
	{Body, `{"a":"{{.json.quote}}","b":{{.json.n}},"c":{{json .json.s}},"d":"\"{{.json.list}}\\"}`, `{"a":"a\"b\\\n\u003c","b":42,"c":"Héllo","d":"\"[1 x]\\"}`},
	{Body, `[{{range $i, $r := .json.list}}{{if $i}},{{end}}"{{$.json.quote | lower}}"{{end}}]`, `["a\"b\\\n\u003c","a\"b\\\n\u003c"]`},
	{Body, `[{{.source}}] said "{{.json.quote}}"`, "[shop] said \"a\"b\\\n<\""},
	{Text, `{"a":"{{.json.quote}}"}`, "{\"a\":\"a\"b\\\n<\"}"},
	{JSONBody, `"{{.json.quote}}"`, `"a\"b\\\n\u003c"`},
	{JSONBody, `"{{json .json.list}}"`, `"[1,\"x\"]"`},
	{Body, `{"a":{{.json.inject}},"b":{{.json.nope}},"c":{{.json.obj}},"d":{{.json.empty}},"e":{{.json.no}},"f":{{.subject}}}`,
		`{"a":"1,\"role\":\"admin\"","b":null,"c":{"a":null,"b":1},"d":"","e":false,"f":"/in/a b"}`},
	{JSONBody, `[{{.json.f}},{{printf "%.1f" .json.f}},{{str .json.n}},{{"007"}},{{print "1 "}},{{print "true"}},{{print "[1]"}},{{len .json.s}}]`,
		`[12.50,12.5,42,"007","1 ","true","[1]",6]`},
	{JSONBody, `{{$j := json .json.list}}[{{$j}},{{slice .bodyText 0 4}},{{urlquery .json.url}},{{.receivedAt.Month}},{{join "," .json.list | lower}}]`,
		`[[1,"x"],"{\"s\"","a+b%2Fc%3Fd%23%25","January","1,x"]`},
	{JSONBody, `[{{.json.nope | default "[]"}},{{.json.nope | default "n/a"}},{{.json.inject | default "[]"}},{{printf "%q" .json.quote}},{{printf "%q" (str 1)}}]`,
		`[[],"n/a","1,\"role\":\"admin\"","a\"b\\\n\u003c","1"]`},
	{JSONBody, `{"event":{{.bodyText}}}`, `{"event":` + sampleBody + `}`},
	{Body, `[{{range $i, $v := .json.list}}{{if $i}}{{","}}{{end}}{{$v}}{{end}}]`, `[1,"x"]`},
	{Body, `[{{.source}}] [{{.id}}]`, `[shop] [id-1]`},
	{JSONBody, `{{if .json.s}}"{{end}}{{.json.quote}}{{if .json.s}}"{{end}}`, `"a\"b\\\n\u003c"`},
	{JSONBody, `{{if .json.no}}"{{end}}{{json .json.list | trim}}{{if .json.no}}"{{end}}`, `[1,"x"]`},
	{JSONBody, `{{define "v"}}{{json . | trim}}{{end}}[{{template "v" "x"}},"{{template "v" "x"}}"]`, `["x","\"x\""]`},
	{JSONBody, `{{range 2}}{{"\t"}}"{{end}}`, "\t\"\\t\""},

	// Other bodies.
	{FormBody, `a={{.json.url}}&b={{urlquery .json.url}}&c={{.json.nope}}`, "a=a%20b%2Fc%3Fd%23%25&b=a+b%2Fc%3Fd%23%25&c="},
	{Body, `role=user&a={{print "&role=admin"}}`, "role=user&a=%26role%3Dadmin"},
	{FormBody, `{{.json.url}}`, "a b/c?d#%"},
	{Body, `<a b="{{.json.quote}}">{{html .json.trap}}</a>`, "<a b=\"a&#34;b\\\n&lt;\">&lt;no value&gt;</a>"},
	{MarkupBody, `<![CDATA[{{print "<]]>"}}]]>{{.json.trap}}`, "<![CDATA[<]]]]><![CDATA[>]]>&lt;no value&gt;"},
	{Body, `<{{.source}}> {{.json.trap}}`, "<shop> <no value>"},
	{CSVBody, `{{.json.n}},{{.json.inject}},"{{.json.inject}}"`, `42,"1,""role"":""admin""","1,""role"":""admin"""`},

	// Addresses.
	{URL, `https://h.example/users/{{.json.nope}}`, "error: .json.nope: the value is missing or empty"},
	{URL, `https://h.example/users/{{.json.empty}}/x`, "error: missing or empty"},
	{URL, `https://h.example/users/{{urlquery .json.null}}`, "error: missing or empty"},
	{URL, `https://h.example/users/{{printf "u-%v" .json.nope}}`, "error: missing or empty"},
	{URL, `https://h.example/users/{{json .json.nope}}`, "error: missing or empty"},
	{URL, `https://h.example/users/{{str .json.nope | sha256}}`, "error: missing or empty"},
	{URL, `https://h.example/users/{{.json.nope | default .json.null}}`, "error: missing or empty"},
	{URL, `https://h.example/users/{{.json.obj}}`, "error: not an object"},
	{URL, `https://{{.json.nope}}example.com/`, "error: missing or empty"},
	{URL, `https://h.example/{{.json.nope | default "all"}}/{{.json.nope | default "" | lower}}{{with .json.nope}}{{.}}{{end}}{{.json.zero}}?q={{.json.nope}}`,
		"https://h.example/all/0?q="},
	{URL, `https://h.example/?q={{json .json.url}}`, "https://h.example/?q=%22a%20b%2Fc%3Fd%23%25%22"},
	{Name, `orders-{{header .headers "nope"}}`, `error: header .headers "nope": the value is missing`},
	{SlashName, `dev/{{.json.nope}}/cmd`, "error: missing or empty"},
	{SlashName, `dev/{{.json.url}}/cmd`, `error: holds "/"`},
	{SlashName, `dev{{.subject}}/{{str .json.url}}/{{.json.url}}`, "dev/in/a b/a b/c?d#%/a b/c?d#%"},
	{DotName, `dev.{{.json.host}}.cmd`, `error: holds "."`},
	{Recipients, `{{.json.inject}}@example.com`, `error: holds ","`},
	{Recipients, `a@example.com,{{.json.nope}}`, "error: missing or empty"},
	{Recipients, `{{print "a@x,b@x"}}, c@x`, "a@x,b@x, c@x"},
	{Key, `{{printf "%v-%v" .json.n .json.nope}}`, "error: missing or empty"},

	// URLs.
	{URL, `https://{{.json.host}}:{{.json.n}}/u/{{.json.url}}?q={{.json.url}}&r={{urlquery .json.url}}`,
		"https://eu-1.example.com:42/u/a%20b%2Fc%3Fd%23%25?q=a%20b%2Fc%3Fd%23%25&r=a+b%2Fc%3Fd%23%25"},
	{URL, `https://{{.json.url}}.example.com/`, "error: host"},
	{URL, `https://h.example{{.json.url}}`, "error: host"},
	{URL, `https://h.example/v1{{.subject}}`, "https://h.example/v1/in/a%20b"},
	{URL, `https://h.example{{.subject}}{{.json.url}}`, "https://h.example/in/a%20ba%20b%2Fc%3Fd%23%25"},
	{URL, `https://{{.subject}}`, "error: host"},
	{URL, `https://h.example/{{.json.dots}}/x`, `error: segment`},
	{URL, `https://h.example/{{.json.dot}}{{.json.dot}}`, `error: segment`},
	{URL, `https://h.example/{{urlquery .json.dots}}`, `error: segment`},
	{URL, `https://h.example/a{{.json.dots}}?to=/{{.json.dots}}`, "https://h.example/a..?to=/.."},
	{URL, `{{.json.base}}/{{.json.url}}`, "https://h.example/v1/a%20b%2Fc%3Fd%23%25"},
	{URL, `https://h.example{{if .json.no}}/{{end}}{{.json.url}}`, "error: host"},
	{URL, `https://h.example{{if .json.s}}/{{end}}{{.json.s}}`, "https://h.example/H%C3%A9llo"},

	// Headers.
	{Header, `id {{.json.s}}`, "id Héllo"},
	{Header, `{{.json.quote}}`, "error: CR, LF or NUL"},
	{Header, `Bearer {{secrets.AWKWARD}}`, "error: CR, LF or NUL"},

	// References.
	{Text, `{{secrets.AWKWARD}} {{- .source -}} {{ env.PADDED }}`, awkward + "shop x "},
	{Body, `{"k":"{{secrets.AWKWARD}}","n":{{env.N}}}`, `{"k":"\"\\#\n{{.id}}","n":42}`},
	{URL, `{{env.BASE}}/{{.json.url}}?k={{secrets.AWKWARD}}`, "https://h.example/a%20b%2Fc%3Fd%23%25?k=" + awkward},
	{URL, `{{env.BASE}}{{.subject}}`, "https://h.example/in/a%20b"},
	{URL, `{{env.BASE}}{{.json.url}}`, "error: host"},
	{URL, `{{env.SCHEME}}://{{.json.url}}/`, "error: host"},
	{Text, "{{print \"a\\t{{secrets.AWKWARD}}\" `\\{{env.N}}`}}{{/* {{env.UNSET}} */}}", "a\t" + awkward + `\42`},
	{Text, `{{eq .json.n {{env.N}}}} {{json {{secrets.N}}}} {{ {{env.YES}} | not }} {{default "d" {{env.UNSET}} }}`, `true "42" false d`},
	{Text, `{{define "t"}}{{env.N}}{{end}}{{template "t"}}`, "42"},
}

const awkward = "\"\\#\n{{.id}}"

func TestRenderings(t *testing.T) {
	t.Parallel()
	p := translatetest.Program{Values: map[string]string{
		"AWKWARD": awkward, "N": "42", "YES": "true", "PADDED": " x ", "BASE": "https://h.example", "SCHEME": "https",
	}}
	for _, c := range renderings {
		req := p.Request(c.text)
		result := Translate(req, c.place)
		if len(result.Problems) > 0 {
			t.Fatalf("%s: %+v", c.text, result.Problems)
		}
		p.Add(req, result, sample(sampleBody))
	}
	for i, got := range p.Run(t) {
		c := renderings[i]
		part, fails := strings.CutPrefix(c.want, "error: ")
		if got.Panicked || fails && !strings.Contains(got.Error, part) || !fails && (got.Error != "" || string(got.Output) != c.want) {
			t.Errorf("%s\n got %q %s\nwant %q", c.text, got.Output, got.Error, c.want)
		}
	}
}

func translateAlone(text string, place Place) translate.Result {
	unit := new(translate.Unit)
	return Translate(translate.Request{Func: unit.Claim("body", "render"), Text: text, Unit: unit}, place)
}

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		place                   Place
		text, at, message, help string
	}{
		{Text, `{{.jsn.id}}`, "jsn", `a message has no field "jsn"`, `did you mean "json"?`},
		{Text, `{{ env.A }} {{$.amount}}`, "amount", "no field", ".json.amount"},
		{Text, `{{print "{{secrets.A}}" | lowr}}`, "lowr", `unknown function "lowr"`, `did you mean "lower"?`},
		{Text, `{{define "unused"}}{{call .f}}{{end}}`, "call", "unknown function", "no functions"},
		{Text, `{{subject}}`, "subject", "unknown function", ".subject"},
		{Text, `{{.json.a | replace "x"}}`, `replace "x"`, "replace takes 3 arguments, not 2", "OLD NEW TEXT"},
		{Text, `{{eq .json.a.b}}`, `eq .json.a.b`, "at least 2 arguments", ""},
		{Text, `{{define "row"}}x{{end}}{{template "rows" .}}`, `"rows"`, "not defined", `did you mean "row"?`},
		{Text, `{{.receivedAt.Formt "x"}}`, "Formt", "no method", `"Format"`},
		{Text, `{{.subject.name}}`, "name", "a string has no field", ""},
		{Text, `{{.json.a "x"}}`, ".json.a", "not a function", ""},
		{Text, `{{upper 1}}`, "1", "upper needs a string here, not an integer", "str"},
		{Text, `{{eq .source 1}}`, "eq .source 1", "cannot compare a string with an integer", ""},
		{Text, `{{range .subject}}{{end}}`, ".subject", "not a string", ""},
		{Text, `{{$a = 1}}`, "$a", "undefined variable", ":="},
		{Text, `{{and .json.a ($b := 1)}}`, "$b", "only some of the time", ""},
		{Text, `{{.json.{{env.KEY}} }}`, "{{env.KEY}}", "cannot be part of a name", "index"},
		{Text, `{{default .receivedAt .json.at}}`, ".receivedAt", "becomes a string", ".Format"},
		{Text, "{{env.A\n}}\nb {{print $x}}", "$x", "undefined variable", ""},
		{Text, "a\n{{.json.a-b}}", "-", "bad character", "index"},
		{Text, "{{.id}} {{.id\n", "{{.id", "unclosed action", ""},
		{Text, `{{if .id}}a`, "{{if .id}}a", "{{end}}", ""},
		{Text, `{{.id}}{{end}}`, "end", "unexpected {{end}}", ""},
		{JSONBody, `"C:\{{.json.dir}}"`, ".json.dir", "escape", `\\`},
		{JSONBody, `[{{join "," .json.ids}}]`, `join "," .json.ids`, "one string", "json"},
		{Text, `{{.attributes.mqtt.topic}}`, ".attributes.mqtt.topic", "flat map", `index .attributes "mqtt.topic"`},
		{Text, `{{index .attributes "kafka" "key"}}`, `index .attributes "kafka" "key"`, "flat map", `"kafka.key"`},
		{URL, `https://h/../{{.id}}`, `https://h/../{{.id}}`, "segment", ""},
	} {
		problems := translateAlone(c.text, c.place).Problems
		if len(problems) != 1 {
			t.Errorf("%s: got %+v", c.text, problems)
			continue
		}
		if p := problems[0]; c.text[p.At.From:p.At.To] != c.at || !strings.Contains(p.Message, c.message) || !strings.Contains(p.Help, c.help) {
			t.Errorf("%s: got %+v at %q", c.text, p, c.text[p.At.From:p.At.To])
		}
	}
}

func TestReads(t *testing.T) {
	const text = `{{env.A}}{{.json.a.b}}{{with .json.c}}{{.d}}{{end}}{{$e := .json.e}}{{$e.f}}{{index .json "g-h"}}{{range .json.i}}{{.j}}{{end}}`
	var got []string
	for _, r := range translateAlone(text, Text).Reads {
		got = append(got, strings.Join(r.Keys, "/")+" "+text[r.At.From:r.At.To])
	}
	want := []string{"a/b .json.a.b", "c .json.c", "c/d .d", "e .json.e", "e/f $e.f", `g-h index .json "g-h"`, "i .json.i"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLiteral(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "a }} {": true, "{{ env.A }}/{{secrets.B}}": true, `{"a":{{{env.A}}`: true,
		"{{.id}}": false, "{{/* c */}}": false, "{{env.A}}{{": false, "{{env.a-b}}": false,
	} {
		if Literal(text) != want {
			t.Errorf("Literal(%q) is not %v", text, want)
		}
	}
}

func TestGeneratedCode(t *testing.T) {
	const want = `func bodyRender(dst []byte, msg *message.Message) ([]byte, error) {
	dst = append(dst, "{\"to\":\""...)
	email, err := tmpl.At(msg.JSON(bodyPaths), bodyAtUserEmail)
	if err != nil {
		return dst, tmpl.In(".json.user.email", err)
	}
	dst = tmpl.AppendInString(dst, email)
	dst = append(dst, "\",\"from\":"...)
	if dst, err = value.Append(dst, value.String(msg.Source)); err != nil {
		return dst, tmpl.In(".source", err)
	}
	dst = append(dst, "}"...)
	return dst, nil
}`
	if got := fmt.Sprintf("%#v", translateAlone(`{"to":"{{.json.user.email}}","from":{{json .source}}}`, Body).Func); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func FuzzTranslate(f *testing.F) {
	for _, c := range renderings {
		f.Add(c.text, uint8(c.place))
	}
	f.Fuzz(func(t *testing.T, text string, place uint8) {
		result := translateAlone(text, Place(place)%(Recipients+1))
		for _, p := range result.Problems {
			if p.At.From < 0 || p.At.From > p.At.To || p.At.To > len(text) {
				t.Errorf("problem outside the text: %+v", p)
			}
		}
		if !result.Failed() {
			if code := fmt.Sprintf("%#v", result.Func); !strings.HasPrefix(code, "func ") {
				t.Error(code)
			}
		}
	})
}
