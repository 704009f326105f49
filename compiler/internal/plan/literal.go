package plan

import (
	"reflect"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// literal returns the settings that field points to as they were written, or
// nil if nothing in them is set.
func (p *planner) literal(field any) Node { return p.value(reflect.ValueOf(field).Elem()) }

// arguments is literal for a struct or list that a constructor needs even if it is empty.
func (p *planner) arguments(field any) Node {
	if n := p.literal(field); n != nil {
		return n
	}
	t := reflect.TypeOf(field).Elem()
	if t.Kind() == reflect.Slice {
		return Const{}
	}
	return Composite{Type: typeOf(t)}
}

func (p *planner) value(v reflect.Value) Node {
	o := p.Spec.Of(v.Addr().Interface())
	switch t := v.Type(); {
	case t == reflect.TypeFor[settings.Template]():
		return p.template(o)
	case t.Kind() == reflect.Struct:
		return p.object(v)
	case o == nil:
		return nil
	case namesFormat(o):
		return Const{o.Text}
	case t == reflect.TypeFor[settings.JQ](): // it has become a function
		return nil
	case t.Kind() == reflect.Pointer:
		return p.pointer(v)
	case t.Kind() == reflect.Slice:
		c := Composite{Type: typeOf(t)}
		for i := range v.Len() {
			c.Items = append(c.Items, Item{Value: untyped(p.value(v.Index(i)))})
		}
		return c
	case len(o.Uses) > 0:
		return p.deferred(o, t)
	}
	if v.Type() == reflect.TypeFor[settings.JSON]() {
		return Const{v.String()}
	}
	return Const{v.Interface()}
}

func (p *planner) object(v reflect.Value) Node {
	c := Composite{Type: typeOf(v.Type())}
	for f := range v.Type().Fields() {
		if spec.KeyOf(f).Wired || f.Type.Kind() == reflect.Interface {
			continue
		}
		if n := p.value(v.Field(f.Index[0])); n != nil {
			c.Items = append(c.Items, Item{f.Name, n})
		}
	}
	if c.Items == nil {
		return nil
	}
	return c
}

func (p *planner) pointer(v reflect.Value) Node {
	if v.Elem().Kind() != reflect.Struct {
		return call(Name{Name: "new"}, p.value(v.Elem()))
	}
	c, _ := p.object(v.Elem()).(Composite)
	c.Type = typeOf(v.Type())
	return c
}

// untyped drops the type of a list's element.
func untyped(n Node) Node {
	if c, ok := n.(Composite); ok || n == nil {
		c.Type = nil
		return c
	}
	return n
}

func (p *planner) template(o *spec.Origin) Node {
	if o == nil {
		return nil
	}
	t := &Type{Name: runtime("settings", "Template")}
	if f := p.function(o.Field); f != nil {
		return fields(t, Item{"Func", f})
	}
	if len(o.Uses) > 0 && (o.Key.Is == "url" || o.Key.Is == "file") {
		return fields(t, Item{"Text", p.deferred(o, reflect.TypeFor[string]())})
	}
	return fields(t, Item{"Text", p.concat(o)})
}

// deferred returns the call that parses and checks a value with references when the relay starts.
func (p *planner) deferred(o *spec.Origin, t reflect.Type) Node {
	k, args := o.Key, []Node{Const{o.Path}, p.concat(o)}
	switch t {
	case reflect.TypeFor[settings.JSON]():
		return p.deferredJSON(o)
	case reflect.TypeFor[bool]():
		return env("Bool", args...)
	case reflect.TypeFor[int]():
		return env("Int", append(args, Const{int(k.Min)}, Const{int(k.Max)})...)
	case reflect.TypeFor[float64]():
		return env("Float", append(args, Const{k.Min}, Const{k.Max})...)
	case reflect.TypeFor[time.Duration](), reflect.TypeFor[settings.Size](), reflect.TypeFor[settings.Percent]():
		return env(t.Name(), args...)
	}
	switch method := map[string]string{"address": "Address", "path": "Path", "file": "File", "token": "Token", "url": "URL"}[k.Is]; {
	case len(k.Enum) > 0:
		return env("OneOf", append(args, texts(k.Enum)...)...)
	case method != "":
		return env(method, append(args, texts(k.Schemes)...)...)
	case k.Required || k.Is == "credential": // an empty one would switch a check off
		return env("NotEmpty", args...)
	}
	return args[1]
}

// concat returns a scalar's text with each reference looked up.
func (p *planner) concat(o *spec.Origin) Node {
	var parts Concat
	done := 0
	for _, use := range o.Uses {
		if use.At.From > done {
			parts = append(parts, Const{o.Text[done:use.At.From]})
		}
		parts, done = append(parts, p.lookup(use.Ref)), use.At.To
	}
	if done < len(o.Text) || done == 0 {
		parts = append(parts, Const{o.Text[done:]})
	}
	return parts
}

// lookup returns the value of a reference.
func (p *planner) lookup(ref translate.Ref) Node {
	name := Const{ref.Name}
	found := env("Var", name)
	switch {
	case ref.Secret:
		return env("Secret", name)
	case ref.HasDefault:
		found = env("VarOr", name, Const{ref.Default})
	}
	if p.Spec.IsCredential(ref) {
		return env("Credential", name, found)
	}
	return found
}
