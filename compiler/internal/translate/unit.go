package translate

import (
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"
)

// A Unit is the package-level state that the expressions of one relay share:
// the names in use and the paths read from bodies. The zero Unit is empty.
type Unit struct {
	taken  map[string]int // name → the last number appended to it
	paths  []path
	byKeys map[string]string // quoted keys → constant name
}

type path struct {
	name string
	keys []string
}

const pathsVar = "bodyPaths"

// Claim returns an unused package-level name made from words, which may be any
// text. Its last word should say what it names, such as "filter": translators
// keep their locals and imports clear of such names.
func (u *Unit) Claim(words ...string) string {
	if u.taken == nil {
		u.taken = map[string]int{pathsVar: 1, "main": 1, "init": 1}
	}
	base := Identifier(words...)
	name := base
	for u.taken[name] > 0 {
		u.taken[base]++
		name = base + strconv.Itoa(u.taken[base])
	}
	u.taken[name] = 1
	return name
}

// Identifier joins the ASCII letters and digits of words in camel case. The
// result is never a keyword or predeclared name.
func Identifier(words ...string) string {
	const maxLength = 60
	var b strings.Builder
	for _, part := range strings.FieldsFunc(strings.Join(words, " "), notAlphanumeric) {
		first := strings.ToUpper(part[:1])
		if b.Len() == 0 {
			first = strings.ToLower(first)
		}
		b.WriteString(first + part[1:])
	}
	name := b.String()
	if len(name) > maxLength {
		name = name[:maxLength/2] + name[len(name)-maxLength/2:]
	}
	if !token.IsIdentifier(name) || types.Universe.Lookup(name) != nil {
		return "x" + name
	}
	return name
}

func notAlphanumeric(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// Doc returns the expression for the scanned body of msg, a *value.Doc.
func (u *Unit) Doc() *jen.Statement {
	return jen.Id("msg").Dot("JSON").Call(jen.Id(pathsVar))
}

// Path has the scan record where keys lead, and returns the value.Path for it.
func (u *Unit) Path(keys ...string) *jen.Statement {
	var id []byte
	for _, key := range keys {
		id = strconv.AppendQuote(id, key)
	}
	name, ok := u.byKeys[string(id)]
	if !ok {
		if u.byKeys == nil {
			u.byKeys = map[string]string{}
		}
		name = u.Claim(append([]string{"body", "at"}, keys...)...)
		u.byKeys[string(id)] = name
		u.paths = append(u.paths, path{name, append([]string(nil), keys...)})
	}
	return jen.Id(name)
}

// Declare adds the declarations behind [Unit.Doc] and [Unit.Path] to f.
func (u *Unit) Declare(f *jen.File) {
	var consts, lists []jen.Code
	for i, p := range u.paths {
		name := jen.Id(p.name)
		if i == 0 {
			name.Qual(ValuePackage, "Path").Op("=").Iota()
		}
		consts = append(consts, name)
		lists = append(lists, jen.Id(p.name).Op(":").ValuesFunc(func(g *jen.Group) {
			for _, key := range p.keys {
				g.Lit(key)
			}
		}))
	}
	if len(consts) > 0 {
		f.Const().Defs(consts...)
		f.Line()
	}
	f.Comment(pathsVar + " are the places that the one pass over a body records.")
	f.Var().Id(pathsVar).Op("=").Qual(ValuePackage, "NewPaths").Call(jen.Index().Index().String().Add(Lines(lists...)))
}

// Lines returns the braces of a composite literal with one item on each line.
func Lines(items ...jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, items...)
}
