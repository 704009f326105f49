package catalog

import (
	"reflect"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// plugged describes a type that a plugin adds.
func plugged(typ string, keys settings.Driver) Driver {
	d := Driver{
		Type: typ, Settings: reflect.TypeOf(keys).Elem(),
		Package: "plugged", Constructor: "Destination", Library: "github.com/santhosh-tekuri/jsonschema/v5",
		Arguments: func(settings.Driver) []Argument { return []Argument{Plugins{typ}} },
	}
	if _, isSource := keys.(*settings.PluggedSource); isSource {
		d.Mode, d.Constructor = "subscribe", "Source"
		d.Ordered, d.Acks = true, always
	}
	return d
}

// IsPlugged reports whether keys are those of a plugin's type.
func IsPlugged(keys settings.Driver) bool {
	switch keys.(type) {
	case *settings.Plugged, *settings.PluggedSource:
		return true
	}
	return false
}
