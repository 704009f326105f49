package plan

import (
	"fmt"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// driver returns the call of a driver's constructor.
func (p *planner) driver(table catalog.Table, typ string, keys settings.Driver) Node {
	row, _ := table.Of(typ, keys)
	if row.Refine != nil {
		row = row.Refine(p.Spec, keys, row)
	}
	p.Drivers = append(p.Drivers, typ)
	args := []Node{p.arguments(keys)}
	if row.Arguments != nil {
		for _, a := range row.Arguments(keys) {
			args = append(args, p.argument(a)...)
		}
	}
	constructor := p.link("driver/"+p.engine(row.Package, keys), row.Constructor, keys, strings.Fields(row.Library)...)
	return call(constructor, args...)
}

// argument returns the values that a describes.
func (p *planner) argument(a catalog.Argument) []Node {
	switch a := a.(type) {
	case catalog.Option:
		option := call(p.link(a.Package, a.Func, a.Cause))
		for _, keys := range a.Keys {
			option.Args = append(option.Args, p.arguments(keys))
		}
		return []Node{option}
	case catalog.Function:
		return []Node{p.link(a.Package, a.Name, a.Cause)}
	case catalog.Encoding:
		return []Node{orNil(p.encoding(a.Source))}
	case catalog.Nil:
		return []Node{Const{}}
	case catalog.Splitter:
		return []Node{orNil(p.splitter(a.Program, a.CSV))}
	case catalog.Program:
		return []Node{orNil(p.function(a.JQ))}
	case catalog.EgressGuard:
		return p.guard(a.URL)
	case catalog.Replies:
		return p.replies(a.Keys)
	case catalog.DescriptorSet:
		return []Node{Const{string(p.descriptors[a.Keys])}}
	case catalog.BatchOf:
		return []Node{orNil(p.batchOf(a.Keys))}
	case catalog.ChatModel:
		provider, _ := catalog.ProviderOf(&p.Spec.Genkit, *a.Name)
		return []Node{p.model(a.Name, provider.Package, provider.Chat), orNil(p.literal(&p.Spec.Models.Prices))}
	case catalog.Plugins:
		return append([]Node{Const{a.Type}}, p.plugins()...)
	case catalog.FixedStart:
		start := *p.Spec.Of(a.Template)
		start.Text = start.Text[:catalog.FixedLength(start.Text)]
		start.Uses = translate.Uses(start.Text)
		return []Node{p.concat(&start)}
	case catalog.BufferPath:
		if path := p.Spec.Of(&p.Spec.Buffer.Path); path != nil && p.Spec.Buffer.Type == "disk" {
			return []Node{p.concat(path)}
		}
		return []Node{Const{""}}
	case catalog.UsesStore:
		p.needsStore(a.Cause)
		return nil
	}
	panic(fmt.Sprintf("plan: no code for the argument %T", a))
}

func (p *planner) splitter(program *settings.JQ, csv *settings.CSV) Node {
	switch *program {
	case settings.SplitLines:
		return call(p.link("transform", "SplitLines", program))
	case settings.SplitCSV:
		return call(p.link("transform", "SplitCSV", program), p.arguments(csv))
	}
	function := p.function(program)
	if function == nil {
		return nil
	}
	return call(p.link("transform", "SplitJQ", program), function)
}

// batchOf returns the key batch of the destination that has keys, itself or through a member.
func (p *planner) batchOf(keys settings.Driver) Node {
	for o := p.Spec.Of(keys); o != nil; o = o.Parent {
		if d, ok := o.Field.(*settings.Destination); ok {
			return p.literal(&d.Batch)
		}
	}
	return nil
}

// guard returns the egress guard if a URL depends on the message.
func (p *planner) guard(target *settings.Template) []Node {
	if tmpl.Literal(target.Text) {
		return nil
	}
	return []Node{call(p.link("outbound", "Egress", target), p.arguments(&p.Spec.Egress))}
}
