package spec

import (
	"reflect"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Types are the values that the key type can have without a plugin.
type Types struct{ Sources, Destinations, Stores TypeList }

// A TypeList has the types of one side. Of a type's modes, the first is its default.
type TypeList []DriverType

// A DriverType says which keys a type has in one mode.
type DriverType struct {
	Side       string // source, destination or store
	Type, Mode string
	Settings   reflect.Type
}

// For returns the list from which a struct takes more keys, by its key type, or nil.
func (types Types) For(t reflect.Type) TypeList {
	if _, ok := t.FieldByName("Driver"); !ok {
		return nil
	}
	switch t {
	case reflect.TypeFor[settings.Source]():
		return types.Sources
	case reflect.TypeFor[settings.Store]():
		return types.Stores
	}
	return types.Destinations
}

func (l TypeList) side() string { return l[0].Side }

// Modes returns the entries of a type.
func (l TypeList) Modes(typ string) TypeList {
	return slices.DeleteFunc(slices.Clone(l), func(d DriverType) bool { return d.Type != typ })
}

// Names returns the distinct types, in the list's order.
func (l TypeList) Names() []string {
	var names []string
	for _, d := range l {
		if !slices.Contains(names, d.Type) {
			names = append(names, d.Type)
		}
	}
	return names
}

// Plugged returns the entry of a type that l lacks, and that a plugin may add.
func (l TypeList) Plugged(typ string) DriverType {
	if l.side() == "source" {
		return DriverType{Side: l.side(), Type: typ, Mode: "subscribe", Settings: reflect.TypeFor[settings.PluggedSource]()}
	}
	return DriverType{Side: l.side(), Type: typ, Settings: reflect.TypeFor[settings.Plugged]()}
}
