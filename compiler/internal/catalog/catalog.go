// Package catalog is the table of drivers: which keys each type takes, and
// which code it links.
package catalog

import (
	"reflect"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Driver is one type of source or destination, in one mode.
type Driver struct {
	Type string
	// Mode is listen, poll or subscribe for the sources that have modes.
	Mode string
	// Settings is the struct of its own keys.
	Settings reflect.Type
	// Package has the function Constructor, which takes Settings. It is below
	// runtime/driver, or for a store, below stores.
	Package, Constructor string
	// Choose, if set, returns Package and Library for keys that choose code.
	Choose func(settings.Driver) (pkg, library string)
	// Timeout is the default of a destination that has one of its own.
	Timeout time.Duration
	// Library is what it brings from outside the module, with spaces between several.
	Library string
	// Host, if set, returns the service that it contacts, or "" if one of its keys names that.
	Host func(settings.Driver) string
	// Stream marks a destination that is a driver.Stream.
	Stream bool
	// Answers marks a source that tells a waiting caller the outcome, and
	// Ordered one whose messages have an ordering key of their own.
	Answers, Ordered bool
	// Keyed, if set, reports whether a source's protocol may order its messages by a key that senders choose.
	Keyed func(settings.Driver) bool
	// Acks, if set, reports whether a source with these keys is sent again what it has not acknowledged.
	Acks func(settings.Driver) bool
}

// A Table lists the drivers of one side. Of a type's modes, the first is its default.
type Table []Driver

// Sources lists the types of source.
var Sources = slices.Concat(Table{
	{Type: "http", Mode: "listen", Settings: keys[settings.HTTPListen](), Package: "httpin", Constructor: "Listen", Answers: true, Acks: always},
	{Type: "http", Mode: "poll", Settings: keys[settings.HTTPPoll](), Package: "httppoll", Constructor: "New"},
	{Type: "https", Mode: "listen", Settings: keys[settings.HTTPListen](), Package: "httpin", Constructor: "Listen", Answers: true, Acks: always},
	{Type: "https", Mode: "poll", Settings: keys[settings.HTTPPoll](), Package: "httppoll", Constructor: "New"},
	{Type: "stdin", Settings: keys[settings.LineInput](), Package: "lines", Constructor: "FromStdin"},
	{Type: "file", Settings: keys[settings.FileInput](), Package: "lines", Constructor: "FromFile"},
}, webSources, streamSources, grpcSources, logSources, queueSources, awsSources, googleSources, azureSources, proxySources)

// Destinations lists the types of destination.
var Destinations = slices.Concat(Table{
	{Type: "http", Settings: keys[settings.HTTP](), Package: "httpout", Constructor: "New"},
	{Type: "https", Settings: keys[settings.HTTP](), Package: "httpout", Constructor: "New"},
	{Type: "stdout", Settings: keys[settings.LineOutput](), Package: "lines", Constructor: "ToStdout", Stream: true},
	{Type: "stderr", Settings: keys[settings.LineOutput](), Package: "lines", Constructor: "ToStderr", Stream: true},
	{Type: "file", Settings: keys[settings.FileOutput](), Package: "lines", Constructor: "ToFile", Stream: true},
	{Type: "group", Settings: keys[settings.Group]()},
	{Type: "fault", Settings: keys[settings.FaultOutput](), Package: "fault", Constructor: "New"},
}, webDestinations, streamDestinations, grpcDestinations, logDestinations, queueDestinations,
	awsDestinations, googleDestinations, azureDestinations, proxyDestinations)

// Stores lists the types of store.
var Stores = Table{
	{Type: "redis", Settings: keys[settings.Redis](), Package: "redis", Constructor: "Opener"},
	{Type: "memory", Settings: keys[settings.MemoryStore](), Package: "memory", Constructor: "Opener"},
}

func always(settings.Driver) bool { return true }

// OrdersByKey reports whether s keeps the order of its broker's keys, as it does unless it has the key ordering.
func OrdersByKey(s *settings.Source) bool {
	row, _ := Sources.Of(s.Type, s.Driver)
	return s.Ordering == nil && row.Keyed != nil && row.Keyed(s.Driver)
}

func keys[T settings.Driver]() reflect.Type { return reflect.TypeFor[T]() }

// Modes returns the drivers of a type.
func (t Table) Modes(typ string) Table {
	return slices.DeleteFunc(slices.Clone(t), func(d Driver) bool { return d.Type != typ })
}

// Types returns the distinct types, in the table's order.
func (t Table) Types() []string {
	var types []string
	for _, d := range t {
		if !slices.Contains(types, d.Type) {
			types = append(types, d.Type)
		}
	}
	return types
}

// Of returns the driver that decoded keys belong to.
func (t Table) Of(typ string, keys settings.Driver) (Driver, bool) {
	if IsPlugged(keys) {
		return t.Plugged(typ), true
	}
	for _, d := range t {
		if d.Type == typ && reflect.PointerTo(d.Settings) == reflect.TypeOf(keys) {
			if d.Choose != nil {
				d.Package, d.Library = d.Choose(keys)
			}
			return d, true
		}
	}
	return Driver{}, false
}
