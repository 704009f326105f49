package catalog

import (
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Encoding is an [Argument]: the encoding of x/text that Source names, or nil.
type Encoding struct{ Source *settings.Source }

func (Encoding) argument() {}

// CharsetName returns the WHATWG name for one of its labels, or "".
func CharsetName(label string) string {
	e, err := htmlindex.Get(label)
	if err != nil {
		return ""
	}
	if name, _ := htmlindex.Name(e); name != "replacement" { // which stands for those that cannot be decoded
		return name
	}
	return ""
}

// MakesText reports whether a type of source has only UTF-8 to give.
func MakesText(typ string) bool {
	switch typ {
	case "grpc", "openai", "postgres", "schedule", "sse":
		return true
	}
	return false
}

// Charset applies the rules of that key.
func (c *Checker) Charset(s *settings.Source) {
	if !c.Has(&s.Charset) || !c.Known(&s.Charset) {
		return
	}
	name, cutsLines := CharsetName(s.Charset), false
	if socket, ok := s.Driver.(*settings.SocketListen); ok {
		cutsLines = socket.Framing.WithDefaults().Frame == "newline"
	}
	for _, o := range c.Of(s).Children {
		cutsLines = cutsLines || o.Key.Name == "split" && (o.Text == "lines" || o.Text == "csv") && (s.Type == "s3" || s.Type == "gcs")
	}
	switch {
	case MakesText(s.Type):
		c.Refuse("has no effect on type "+s.Type+", whose messages are always UTF-8", &s.Charset)
	case name == "":
		c.Errorf(&s.Charset, "unknown charset %q", s.Charset).Helpf("use a WHATWG name, such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le")
	case cutsLines && strings.HasPrefix(name, "utf-16"):
		c.Errorf(&s.Charset, "this source finds the ends of lines before it decodes them, which UTF-16 does not allow").
			Helpf("take the input whole, and use the step split: lines")
	}
}
