// Package catalog describes each driver, once: its keys and their rules, what its
// constructor takes, what it touches and promises, and which code it links.
package catalog

import (
	"reflect"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Driver describes one type of source, destination or store, in one mode.
// Its functions are given keys of the type Settings.
type Driver struct {
	Type string
	// Mode is listen, poll or subscribe for the sources that have modes.
	Mode string
	// Settings is the struct of its own keys.
	Settings reflect.Type
	// Check, if set, reports the mistakes that involve more than one value.
	Check func(*Checker, settings.Driver)

	// Package has the function Constructor. It is below runtime/driver, or for a store, below stores.
	Package, Constructor string
	// Library is what it brings from outside the module, with spaces between several.
	Library string
	// Choose, if set, returns Package and Library for keys that choose code.
	Choose func(settings.Driver) (pkg, library string)
	// Arguments, if set, returns what Constructor takes after Settings.
	Arguments func(settings.Driver) []Argument
	// Refine, if set, returns the driver whose code is linked, where the rest of the spec has a say in that.
	Refine func(*spec.Spec, settings.Driver, Driver) Driver

	// Host, if set, returns the service that it contacts, or "" if one of its keys names that.
	// All else that it touches is known from the tags of its keys.
	Host func(settings.Driver) string

	// Answers marks a source that tells a waiting caller the outcome.
	Answers bool
	// Ordered marks a source whose messages have an ordering key of their own.
	Ordered bool
	// Keyed, if set, reports whether a source's protocol may order its messages by a key that senders choose.
	Keyed func(settings.Driver) bool
	// Acks, if set, reports whether a source is sent again what it has not acknowledged.
	Acks func(settings.Driver) bool
	// Prefetches marks a source whose key prefetch bounds the messages that it has not acknowledged.
	Prefetches bool
	// Retention says what bounds the messages that wait at a source's broker.
	Retention string

	// Timeout is the default of a destination that has one of its own.
	Timeout time.Duration
	// Stream marks a destination that is a driver.Stream.
	Stream bool
	// OncePerBatch, if set, reports whether a destination renders the templates of a key once for a whole batch.
	OncePerBatch func(key string) bool
	// SendsRequests marks a destination that passes a caller's headers on in a request.
	SendsRequests bool
	// Unconfirmed, if set, says why a success at a destination does not prove that a receiver has the message, or returns "".
	Unconfirmed func(*spec.Spec, settings.Driver) string
}

// A Table lists the drivers of one side. Of a type's modes, the first is its default.
type Table []Driver

// The built-in drivers, in the order that docs and help list them.
var (
	Sources = slices.Concat(httpSources, lineSources, webSources, socketSources, scheduleSources, grpcSources,
		kafkaSources, natsSources, mqttSources, amqpSources, redisSources, postgresSources, awsSources, googleSources, azureSources, proxySources)
	Destinations = slices.Concat(httpDestinations, localDestinations, webDestinations, socketDestinations, smtpDestinations, grpcDestinations,
		kafkaDestinations, natsDestinations, mqttDestinations, amqpDestinations, redisDestinations, postgresDestinations, searchDestinations,
		awsDestinations, googleDestinations, azureDestinations, proxyDestinations)
	Stores = slices.Concat(redisStores, memoryStores)
)

// Types is what decoding needs to know of the tables.
var Types = spec.Types{
	Sources: Sources.types("source"), Destinations: Destinations.types("destination"), Stores: Stores.types("store"),
}

func (t Table) types(side string) (types spec.TypeList) {
	for _, d := range t {
		types = append(types, spec.DriverType{Side: side, Type: d.Type, Mode: d.Mode, Settings: d.Settings})
	}
	return types
}

// Named returns the driver of a built-in type, in its default mode.
func (t Table) Named(typ string) Driver {
	return t[slices.IndexFunc(t, func(d Driver) bool { return d.Type == typ })]
}

// Of returns the driver that decoded keys belong to.
func (t Table) Of(typ string, keys settings.Driver) (Driver, bool) {
	if IsPlugged(keys) {
		return plugged(typ, keys), true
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

// At returns the driver of a source, an endpoint or a store, and its keys. For any other value both are zero.
func At(o *spec.Origin) (Driver, settings.Driver) {
	table, e := Destinations, settings.Endpoint{}
	switch v := o.Field.(type) {
	case *settings.Source:
		table, e = Sources, settings.Endpoint{Type: v.Type, Driver: v.Driver}
	case *settings.Store:
		table, e = Stores, settings.Endpoint{Type: v.Type, Driver: v.Driver}
	case *settings.Destination:
		e = v.Endpoint
	case *settings.Member:
		e = v.Endpoint
	case **settings.DeadLetter:
		e = (*v).Endpoint
	default:
		return Driver{}, nil
	}
	driver, _ := table.Of(e.Type, e.Driver)
	return driver, e.Driver
}

// OrdersByKey reports whether s keeps the order of its broker's keys, as it does unless it has the key ordering.
func OrdersByKey(s *settings.Source) bool {
	row, _ := Sources.Of(s.Type, s.Driver)
	return s.Ordering == nil && row.Keyed != nil && row.Keyed(s.Driver)
}

func keys[T settings.Driver]() reflect.Type { return reflect.TypeFor[T]() }

// typed adapts a function of one type of keys to a field of [Driver].
func typed[K settings.Driver, R any](f func(K) R) func(settings.Driver) R {
	return func(keys settings.Driver) R { return f(keys.(K)) }
}

// typedWithSpec is typed for [Driver.Unconfirmed].
func typedWithSpec[K settings.Driver](f func(*spec.Spec, K) string) func(*spec.Spec, settings.Driver) string {
	return func(s *spec.Spec, keys settings.Driver) string { return f(s, keys.(K)) }
}

func always(settings.Driver) bool { return true }

// everyKey is [Driver.OncePerBatch] for a destination that is given a batch as one message.
func everyKey(key string) bool { return key != "transforms" && key != "deliver_at" }

const noAck = "which gets no ack from its receiver"

func neverConfirmed(*spec.Spec, settings.Driver) string { return noAck }
