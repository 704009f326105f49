package plan

import (
	"path"
	"reflect"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A Node is one value in the description of a relay: a [Name], [Call],
// [Composite], [Const] or [Concat].
type Node interface{ node() }

// A Name is a function or variable. Without a package it is the generated
// code's own, or with Of set, a method of that value.
type Name struct {
	Package, Name string
	Of            Node
}

// A Call calls a function.
type Call struct {
	Func Name
	Args []Node
}

// A Type is a named type, or a slice of or pointer to one.
type Type struct {
	Name           Name
	Argument       *Type // of a generic type
	Slice, Pointer bool
}

// A Composite is a struct or a list. Items of a list have no key, nor a type
// where the list implies it.
type Composite struct {
	Type  *Type
	Items []Item
}

// An Item is one field or element of a [Composite].
type Item struct {
	Key   string
	Value Node
}

// A Const is a string, bool, number, duration or size, or nil.
type Const struct{ Value any }

// A Concat joins strings.
type Concat []Node

func (Name) node()      {}
func (Call) node()      {}
func (Composite) node() {}
func (Const) node()     {}
func (Concat) node()    {}

// runtime names something in a package below runtime/, or if pkg starts with a slash, below the module's root.
func runtime(pkg, name string) Name {
	if strings.HasPrefix(pkg, "/") {
		return Name{Package: path.Dir(translate.Runtime) + pkg, Name: name}
	}
	return Name{Package: translate.Runtime + "/" + pkg, Name: name}
}

func call(f Name, args ...Node) Call { return Call{f, args} }

// env calls a method of the relay's environment.
func env(method string, args ...Node) Call {
	return call(Name{Of: Name{Name: "env"}, Name: method}, args...)
}

func texts(list []string) []Node {
	nodes := make([]Node, len(list))
	for i, s := range list {
		nodes[i] = Const{s}
	}
	return nodes
}

// fields returns a struct of the items whose value is not nil.
func fields(t *Type, items ...Item) Composite {
	c := Composite{Type: t}
	for _, item := range items {
		if item.Value != nil {
			c.Items = append(c.Items, item)
		}
	}
	return c
}

// list returns a slice of elem, or nil if there are no items.
func list(elem Name, items []Node) Node {
	if len(items) == 0 {
		return nil
	}
	c := Composite{Type: &Type{Name: elem, Slice: true}}
	for _, item := range items {
		c.Items = append(c.Items, Item{Value: item})
	}
	return c
}

// orNil returns n, or the constant nil if there is no n.
func orNil(n Node) Node {
	if n == nil {
		return Const{}
	}
	return n
}

func typeOf(t reflect.Type) *Type {
	if t.Name() == "" {
		elem := typeOf(t.Elem())
		elem.Slice, elem.Pointer = t.Kind() == reflect.Slice, t.Kind() == reflect.Pointer
		return elem
	}
	name, _, generic := strings.Cut(t.Name(), "[")
	typ := &Type{Name: Name{Package: t.PkgPath(), Name: name}}
	if generic { // a settings.Map or Entry, whose argument is an entry's value
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		typ.Argument = typeOf(t.Field(1).Type)
	}
	return typ
}
