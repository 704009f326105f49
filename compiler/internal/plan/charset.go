package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// encodings has the package and the variable in x/text of each WHATWG name, unless a rule in [planner.encoding] gives them.
var encodings = map[string]string{
	"utf-8": "unicode.UTF8", "ibm866": "charmap.CodePage866", "iso-8859-8-i": "charmap.ISO8859_8I",
	"koi8-r": "charmap.KOI8R", "koi8-u": "charmap.KOI8U", "x-user-defined": "charmap.XUserDefined",
	"macintosh": "charmap.Macintosh", "x-mac-cyrillic": "charmap.MacintoshCyrillic",
	"gbk": "simplifiedchinese.GBK", "gb18030": "simplifiedchinese.GB18030", "big5": "traditionalchinese.Big5",
	"euc-jp": "japanese.EUCJP", "iso-2022-jp": "japanese.ISO2022JP", "shift_jis": "japanese.ShiftJIS", "euc-kr": "korean.EUCKR",
}

// encoding returns the one that s names, or nil. Only its tables are linked.
func (p *planner) encoding(s *settings.Source) Node {
	if s == nil || s.Charset == "" {
		return nil
	}
	in := func(pkg, name string) Name { return Name{Package: "golang.org/x/text/encoding/" + pkg, Name: name} }
	name := catalog.CharsetName(s.Charset)
	if pkg, variable, ok := strings.Cut(encodings[name], "."); ok {
		return in(pkg, variable)
	}
	if order, ok := map[string]string{"utf-16le": "LittleEndian", "utf-16be": "BigEndian"}[name]; ok {
		return call(in("unicode", "UTF16"), in("unicode", order), in("unicode", "IgnoreBOM"))
	}
	return in("charmap", strings.NewReplacer("iso-8859-", "ISO8859_", "windows-", "Windows").Replace(name))
}

// decoder returns the message.Decoder of s, or nil if nothing reads its bodies as text.
func (p *planner) decoder(s *settings.Source) Node {
	if s.Type == "stdin" || s.Type == "file" || catalog.MakesText(s.Type) {
		return nil
	}
	if s.Charset != "" {
		names := slices.Compact([]string{catalog.CharsetName(s.Charset), s.Charset})
		return call(p.link("charset/tables", "Decoder", &s.Charset, "golang.org/x/text"), append([]Node{p.encoding(s)}, texts(names)...)...)
	}
	routing, later := p.readsBody(p.Spec.Of(s)), false
	for _, o := range p.Spec.Of(s).Children {
		later = later || o.Key.Name == "split"
	}
	for i := range p.Spec.Routes {
		r := &p.Spec.Routes[i]
		if !slices.Contains(r.From, s.Name) {
			continue
		}
		routing = routing || p.readsBody(p.Spec.Of(r))
		for j := range r.Transforms {
			step := p.Spec.Of(&r.Transforms[j])
			later = later || slices.ContainsFunc(step.Children, replacesText) && p.readsBody(step)
		}
		for _, d := range p.reached(r) {
			later = later || p.readsBody(p.Spec.Of(d)) || slices.Contains(textDestinations, d.Type)
		}
	}
	switch {
	case later:
		return p.link("charset", "Declared", s)
	case routing:
		return p.link("charset", "ForRouting", s)
	}
	return nil
}

func replacesText(operation *spec.Origin) bool {
	return !slices.Contains([]string{"filter", "headers", "attributes", "validate"}, operation.Key.Name)
}

var (
	// textDestinations take a body apart, or send it as UTF-8.
	textDestinations = []string{"elasticsearch", "eventbridge", "grpc", "influxdb", "openai", "opensearch", "smtp"}
	// textKeys read a body with no expression.
	textKeys = []string{"codec", "enrich", "learned", "lookup", "model", "parse", "redact", "scrub", "split", "validate"}
	bodyCall = regexp.MustCompile(`msg\.(JSON|Body|BodyText)\(`)
)

// readsBody reports whether anything within a part of the spec reads the body as text.
func (p *planner) readsBody(within *spec.Origin) bool {
	for o := range within.All() {
		if slices.Contains(textKeys, o.Key.Name) && o.Text != "base64_encode" {
			return true
		}
		if e := p.expressions[o]; e != nil && (len(e.Reads) > 0 || e.Interpreted != "" || bodyCall.MatchString(fmt.Sprintf("%#v", e.Func))) {
			return true
		}
	}
	return false
}
