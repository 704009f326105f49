package pattern

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elastic/go-grok/patterns"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
)

// maxExpansion bounds the expression that a grok pattern stands for.
const maxExpansion = 1 << 20

var (
	// reference finds %{NAME:FIELD:TYPE}, even if it is not closed, and a group such as (?<a.b>, whose name RE2 may refuse.
	reference = regexp.MustCompile(`%\{([A-Za-z_]\w*)(?::([^:{}\s]*))?(?::(\w*))?(\}?)|\(\?P?<([\w.@\[\]-]+)>`)
	grokTypes = map[string]parse.Type{
		"": parse.String, "string": parse.String, "int": parse.Number, "long": parse.Number, "float": parse.Number, "double": parse.Number,
		"bool": parse.Boolean, "boolean": parse.Boolean,
	}
)

var library = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for _, set := range []map[string]string{
		patterns.AWS, patterns.Bind9, patterns.Bro, patterns.Exim, patterns.Firewalls, patterns.HAProxy, patterns.Httpd, patterns.Java,
		patterns.Junos, patterns.Maven, patterns.MCollective, patterns.MongoDB, patterns.PostgreSQL, patterns.Rails, patterns.Redis,
		patterns.Ruby, patterns.Squid, patterns.Syslog, patterns.Default,
	} {
		maps.Copy(all, set)
	}
	// The library's own would refuse the path "/", a path that ends in a slash, and a month of one digit.
	for _, name := range []string{"URIPATH", "UNIXPATH"} {
		all[name] = strings.Replace(all[name], "]+)+", "]*)+", 1)
	}
	all["MONTHNUM"] = `1[0-2]|0?[1-9]`
	return all
})

// Grok is [Regex] for a grok pattern.
func Grok(text string, types parse.Types) (*Compiled, *translate.Problem) {
	e := &expansion{added: map[string]capture{}}
	if problem := e.expand(text); problem != nil {
		return nil, problem
	}
	return compile(text, e.out.String(), e.added, types)
}

type expansion struct {
	out   strings.Builder
	added map[string]capture
}

func (e *expansion) expand(text string) *translate.Problem {
	done := 0
	for _, m := range reference.FindAllStringSubmatchIndex(text, -1) {
		part := func(n int) string { return text[max(m[2*n], 0):max(m[2*n+1], 0)] }
		span := func(n int) translate.Span { return translate.Span{From: m[2*n], To: m[2*n+1]} }
		e.out.WriteString(text[done:m[0]])
		done = m[1]
		if name := part(5); name != "" {
			e.open(name, parse.String)
			continue
		}
		definition, known := library()[part(1)]
		typ, typed := grokTypes[part(3)]
		switch {
		case part(4) == "":
			return &translate.Problem{At: span(0), Message: "this is not closed", Help: "write %{PATTERN}, %{PATTERN:field} or %{PATTERN:field:int}"}
		case !known:
			problem := &translate.Problem{At: span(1), Message: "unknown pattern " + part(1), Help: "write one of your own as (?<field>...)"}
			if near, ok := diag.Nearest(strings.ToUpper(part(1)), slices.Sorted(maps.Keys(library()))); ok {
				problem.Help = fmt.Sprintf("did you mean %s?", near)
			}
			return problem
		case !typed:
			return &translate.Problem{At: span(3), Message: "unknown type " + part(3), Help: "choose from int, float, boolean"}
		case e.out.Len() > maxExpansion:
			return &translate.Problem{At: span(0), Message: "the pattern expands past the limit of 1MiB"}
		}
		e.open(part(2), typ)
		if problem := e.expand(definition); problem != nil {
			problem.At = span(0)
			return problem
		}
		e.out.WriteByte(')')
	}
	e.out.WriteString(text[done:])
	return nil
}

// open starts the group for a field, which may have no name. Logstash's [a][b] is a.b.
func (e *expansion) open(field string, typ parse.Type) {
	if field == "" {
		e.out.WriteString("(?:")
		return
	}
	group := fmt.Sprint("g", len(e.added))
	e.added[group] = capture{strings.Trim(strings.ReplaceAll(field, "][", "."), "[]"), typ}
	e.out.WriteString("(?P<" + group + ">")
}
