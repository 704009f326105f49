package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// importer returns what reads the jq modules of the program at o. A module lies
// beside the file that asks for it, or beside the spec.
func (p *planner) importer(o *spec.Origin) func(string, *translate.Module, translate.Span) (*translate.Module, error) {
	return func(name string, from *translate.Module, span translate.Span) (*translate.Module, error) {
		at, name := positionIn(o, from, span), strings.TrimSuffix(name, ".jq")
		for _, neighbour := range []*diag.File{at.File, o.KeyAt.File, p.Spec.Files[0]} {
			for _, file := range []string{name + ".jq", path.Join(name, path.Base(name)+".jq")} {
				f, err := p.Spec.ReadText(spec.Beside(neighbour, file), "imported from", at, p.diags)
				switch {
				case errors.Is(err, fs.ErrNotExist):
					continue
				case err != nil:
					return nil, err
				case f == nil:
					return nil, fmt.Errorf("module %q is not UTF-8", name)
				}
				return &translate.Module{File: f, Place: func(offset int) string { return p.Spec.Place(diag.Pos{File: f, From: offset}) }}, nil
			}
		}
		return nil, fmt.Errorf("there is no module %s.jq beside %s or the spec", name, at.File.Name)
	}
}

// positionIn returns where a span lies of a module, or if that is nil, of the expression at o.
func positionIn(o *spec.Origin, module *translate.Module, span translate.Span) diag.Pos {
	if module == nil {
		return o.Within(span)
	}
	return diag.Pos{File: module.File, From: span.From, To: span.To}
}
