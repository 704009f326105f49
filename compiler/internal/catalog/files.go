package catalog

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const filesLibraries = "github.com/bmatcuk/doublestar/v4 golang.org/x/text"

// needsFiles reports whether keys ask for more than package lines does. So may any that comes from the environment.
func needsFiles(s *spec.Spec, keys settings.Driver) bool {
	varies := func(field any) bool { return s.Of(field) != nil && s.Of(field).Uses != nil }
	if source := sourceWith(s, keys); source != nil && source.Charset != "" {
		return true
	}
	switch k := keys.(type) {
	case *settings.LineInput:
		return k.Format == "csv" || k.Format == "json" || varies(&k.Format) || k.Multiline != nil
	case *settings.FileInput:
		return k.Format == "csv" || k.Format == "json" || varies(&k.Format) || k.Multiline != nil ||
			k.Follow || varies(&k.Follow) || k.Positions != "" || strings.ContainsAny(k.Path, "*?[{") || strings.HasSuffix(k.Path, ".gz")
	case *settings.FileOutput:
		return !tmpl.Literal(k.Path.Text) || k.Compression == "gzip" || varies(&k.Compression)
	}
	return false
}

// sourceWith returns nil if keys are a destination's.
func sourceWith(s *spec.Spec, keys settings.Driver) *settings.Source {
	for i := range s.Sources {
		if s.Sources[i].Driver == keys {
			return &s.Sources[i]
		}
	}
	return nil
}

// widenLines is [Driver.Refine] for the drivers of package lines.
func widenLines(s *spec.Spec, keys settings.Driver, d Driver) Driver {
	if !needsFiles(s, keys) {
		return d
	}
	d.Package, d.Library = "files", filesLibraries
	d.Arguments = func(settings.Driver) []Argument {
		switch k := keys.(type) {
		case *settings.FileOutput:
			return []Argument{FixedStart{&k.Path}}
		case *settings.FileInput:
			return []Argument{Encoding{sourceWith(s, keys)}, BufferPath{}}
		}
		return []Argument{Encoding{sourceWith(s, keys)}}
	}
	return d
}

func keepsPositions(k *settings.FileInput) bool { return k.PositionsFile("", "", "") != "" }

func (c *Checker) lineInput(k *settings.LineInput) {
	if format := c.Of(&k.Format); format == nil || c.Known(&k.Format) {
		if k.Format != "csv" && c.Has(&k.CSV) {
			c.Refuse("needs format: csv", &k.CSV)
		}
		if k.Format != "" && k.Format != "body" {
			c.Refuse("joins lines of text, and cannot be used with format: "+k.Format, &k.Multiline)
		}
	}
	if _, err := records.Delimiter(k.CSV.Delimiter); err != nil && c.Known(&k.CSV.Delimiter) {
		c.Errorf(&k.CSV.Delimiter, "delimiter %v", err)
	}
	if m := k.Multiline; m != nil && c.Known(&m.Starts) {
		if starts, err := regexp.Compile(m.Starts); err != nil {
			c.Errorf(&m.Starts, "starts is no regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		} else if starts.MatchString("") && starts.MatchString("\tat x") {
			c.Errorf(&m.Starts, "starts matches any line, so none would be joined").Helpf(`describe a first line, as in '^\d{4}-' or '^\S'`)
		}
	}
}

func (c *Checker) fileInput(k *settings.FileInput) {
	c.lineInput(&k.LineInput)
	for i, glob := range k.Exclude {
		if c.Known(&k.Exclude[i]) && !doublestar.ValidatePattern(glob) {
			c.Errorf(&k.Exclude[i], "this is no valid glob").Helpf("close each [ and {")
		}
	}
	if !strings.ContainsAny(k.Path, "*?[{") && !k.Follow && !c.Has(&k.Follow) {
		c.Ignored("when path names one file", &k.Exclude)
	}
	if c.isOff(&k.Follow) && !keepsPositions(k) && c.Has(&k.Start) && k.Start != "beginning" {
		c.Errorf(&k.Start, "start: end needs follow or positions, or nothing would ever be read")
	}
	if c.Known(&k.Positions) && k.Positions == k.Path {
		c.Errorf(&k.Positions, "positions is the file that this source reads")
	}
}

func (c *Checker) fileOutput(k *settings.FileOutput) {
	if queue := c.DeadLetter; queue != nil && queue.Driver == k {
		if !tmpl.Literal(k.Path.Text) {
			c.Errorf(&k.Path, "the path of dead letters cannot depend on the message")
		}
		if k.Compression != "none" {
			c.Refuse("cannot be used for dead letters, which replay reads as text", &k.Compression)
		}
	} else if strings.HasSuffix(k.Path.Text, ".gz") && !c.Has(&k.Compression) {
		c.Warnf(&k.Path, "path ends in .gz, and the file is not compressed").Helpf("add compression: gzip")
	}
}

// FixedLength returns how much of a template comes before its first action, apart from references.
func FixedLength(text string) int {
	at := 0
	for _, use := range translate.Uses(text) {
		if strings.Contains(text[at:use.At.From], "{{") {
			break
		}
		at = use.At.To
	}
	fixed, _, _ := strings.Cut(text[at:], "{{")
	return at + len(fixed)
}

// Rereads reports whether a file source would read what out writes.
func Rereads(source *spec.Origin, out *settings.FileOutput) bool {
	in, path := source.Field.(*settings.Source).Driver.(*settings.FileInput), filepath.Clean(out.Path.Text)
	matches, _ := doublestar.PathMatch(filepath.Clean(in.Path), path) // an invalid glob matches nothing
	return filepath.Clean(in.Path) == path || matches && len(in.Exclude) == 0
}
