package parse_test

import (
	"encoding/json"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse/logfmt"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse/syslog"
)

var parsers = map[string]parse.Parser{
	"access_log": parse.AccessLog(nil),
	"logfmt":     logfmt.Parser([]parse.Field{{Name: "n", Type: parse.Number}, {Name: "ok", Type: parse.Boolean}}),
	"syslog":     syslog.Parser([]parse.Field{{Name: "pid", Type: parse.Number}}),
}

// A want that is no object is part of an error.
var cases = []struct{ format, text, want string }{
	{"access_log", "\ufeff" + `::1 - - [10/Oct/2026:13:55:36 -0700] "GET /a b HTTP/1.0" 304 -` + "\r\n",
		`{"client":"::1","time":"2026-10-10T13:55:36-07:00","method":"GET","path":"/a b","protocol":"HTTP/1.0","status":304}`},
	{"access_log", `h - a [b [10/Oct/2026:13:55:36 +0000] "-" 400 0 "x\\" "say \"hi\x22 \xC3\xA9" 0.2`,
		`{"client":"h","user":"a [b","time":"2026-10-10T13:55:36Z","status":400,"bytes":0,"referrer":"x\\","user_agent":"say \"hi\" é","extra":"0.2"}`},
	{"access_log", `h - - [10/Oct/2026:13:55:36 +0000] "GET / HTTP/1.1" 200 1 "cut`, "no line of an access log"},
	{"access_log", "hello", "no line of an access log"},
	{"logfmt", `msg="a \"b\"" n=+007.50 ok=Yes flag`, `{"msg":"a \"b\"","n":7.50,"ok":true,"flag":""}`},
	{"logfmt", `n=1 n=12345678901234567890 ok=-`, `{"n":12345678901234567890,"ok":null}`},
	{"logfmt", `n=1,5`, "the field n is not a number"},
	{"logfmt", `a="open`, "a quote"},
	{"logfmt", "a=1\nb=2", "several lines"},
	{"logfmt", `plain words`, "no key=value"},
	{"syslog", `<165>1 2026-10-11T22:14:15.003Z web shop 12 ID4 [x@1 a="b"] ` + "\ufeffcafé",
		`{"facility":20,"severity":5,"level":"notice","time":"2026-10-11T22:14:15.003Z","host":"web","app":"shop","pid":12,"msgid":"ID4","message":"café","data":{"x@1":{"a":"b"}}}`},
	{"syslog", `<34>Oct  1 22:14:15 web su: café	x`, `{"facility":4,"severity":2,"level":"crit","time":"Oct  1 22:14:15","host":"web","app":"su","message":"café\tx"}`},
	{"syslog", "Feb 29 01:02:03 web sshd[7]: a\n b", `{"time":"Feb 29 01:02:03","host":"web","app":"sshd","pid":7,"message":"a\n b"}`},
	{"syslog", `2026-10-11T22:14:15.123456+02:00 web postfix/smtpd[7]: hi`, `{"time":"2026-10-11T22:14:15.123456+02:00","host":"web","app":"postfix/smtpd","pid":7,"message":"hi"}`},
	{"syslog", `hello`, "no syslog message"},
}

func TestFormats(t *testing.T) {
	for _, c := range cases {
		m := message.New([]byte(c.text))
		err := parse.Step(settings.Parse{}, parsers[c.format]).Apply(t.Context(), m)
		switch {
		case c.want[0] == '{' && (m.BodyText() != c.want || m.ContentType() != message.TypeJSON):
			t.Errorf("%s\n got %s, %v\nwant %s", c.text, m.Body(), err, c.want)
		case c.want[0] != '{' && err == nil:
			t.Errorf("%s gave %s", c.text, m.Body())
		case c.want[0] != '{':
			testkit.Contains(t, err.Error(), c.want)
			testkit.Must(t, parse.Step(settings.Parse{OnError: "skip"}, parsers[c.format]).Apply(t.Context(), m))
			if m.BodyText() != c.text {
				t.Errorf("%s became %s", c.text, m.Body())
			}
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, parser := range parsers {
			if out, err := parser(nil, text); err == nil && !json.Valid(out) {
				t.Errorf("%s gave %s", name, out)
			}
		}
	})
}
