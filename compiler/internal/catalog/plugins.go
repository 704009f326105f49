package catalog

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// Plugged returns the row of a type that t lacks, and that a plugin may add.
func (t Table) Plugged(typ string) Driver {
	d := Driver{Type: typ, Settings: keys[settings.Plugged](), Package: "plugged", Constructor: "Destination", Library: "github.com/santhosh-tekuri/jsonschema/v5"}
	if &t[0] == &Sources[0] {
		d.Mode, d.Settings, d.Constructor, d.Acks, d.Ordered = "subscribe", keys[settings.PluggedSource](), "Source", always, true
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
