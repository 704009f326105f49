package plan

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
)

// plugins returns the providers among which a plugin's type is looked for.
func (p *planner) plugins() (args []Node) {
	for i := range p.Spec.Plugins {
		if s := &p.Spec.Plugins[i]; s.Package == "" {
			args = append(args, call(p.link("driver/plugged/command", "New", s, "github.com/hashicorp/go-plugin"), p.arguments(s)))
		} else {
			o := p.Spec.Of(&s.Package)
			args = append(args, call(runtime("driver/plugged", "Package"), Const{s.Name}, Name{Package: p.imports[o].Import, Name: "Plugin"}))
			p.need("driver/plugged", o.Owner(), o.At, p.imports[o].Import)
		}
	}
	return args
}

// deferredJSON returns JSON text with each reference looked up. A string that is just one variable takes the type of its value.
func (p *planner) deferredJSON(o *spec.Origin) Node {
	var parts Concat
	done := 0
	for _, use := range o.Uses {
		before, after, part := o.Text[done:use.At.From], o.Text[use.At.To:], env("Escape", p.lookup(use.Ref))
		opens := strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, `\"`)
		done = use.At.To
		if !use.Secret && opens && after[0] == '"' && after[1] != ':' {
			before, done, part = before[:len(before)-1], done+1, env("Retype", p.lookup(use.Ref))
		}
		parts = append(parts, Const{before}, part)
	}
	return append(parts, Const{o.Text[done:]})
}
