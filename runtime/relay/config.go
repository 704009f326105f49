// Package relay runs what a generated main package describes.
//
// A message is routed on the goroutine that received it. What it then owes, a
// delivery or a dead letter for each route, is done concurrently, and its source
// hears the outcome only when every required destination, or else the dead-letter
// queue, has it.
//
// The package links no protocol and no optional feature: they reach it through
// the fields of [Config].
package relay

import (
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/stores"
)

// UpgradeHikyakucToRunGeneratedCodeV1 is named by generated code, so that a
// runtime too old for that code fails to compile with the remedy in its error.
const UpgradeHikyakucToRunGeneratedCodeV1 = true

// A Program is a compiled spec.
type Program struct {
	Name     string
	SpecHash string
	Drivers  []string
	// Secrets says where each secret comes from.
	Secrets settings.Map[string]
	// Describe returns the relay as it is in an environment. It opens nothing.
	Describe func(*Env) Config
}

// A Config is a relay's parts, not yet opened. The compiler has checked that
// every name in it refers to something.
type Config struct {
	Sources      []Source
	Destinations []Destination
	Routes       []Route
	DeadLetter   DeadLetter
	// Stores starts with the default one.
	Stores []Store

	Defaults settings.Policy
	Server   settings.Server
	Buffer   settings.Buffer
	Logs     settings.Logs

	// Metrics, if set, makes the registry.
	Metrics func() metric.Registry
	// Admin, if set, serves the admin API.
	Admin Admin
}

// A Source is where messages come from.
type Source struct {
	Settings settings.Source
	// Stages see its messages, in this order, before its routes do.
	Stages []Stage
	Driver driver.Source
}

// A Stage is an optional feature of intake, such as dedupe.
type Stage = intake.Stage

// A Store is shared state.
type Store struct {
	Name string
	Open stores.Opener
}

// A Destination is where messages can go.
type Destination struct {
	Settings   settings.Destination
	Transforms []transform.Step
	Driver     driver.Destination
}

// A Route takes messages from sources to destinations.
type Route struct {
	Settings   settings.Route
	Filter     message.Condition
	Transforms []transform.Step
	// Routers are tried in order.
	Routers []router.Router
	// AddsSecrets marks a route whose transforms may put a secret in the
	// message. Its dead letters then hold the message as it was received.
	AddsSecrets bool
}

// DeadLetter is where messages are kept that cannot be delivered.
type DeadLetter struct {
	Settings settings.DeadLetter
	Driver   driver.Destination
	// Stdout and Stderr serve the fallbacks of those names, unless a destination has the name.
	Stdout, Stderr driver.Destination
}

// An Admin is the API for probes and operators.
type Admin interface {
	// Open starts serving.
	Open(*driver.Host) error
	Close() error
	// Probe asks the API of another process, which runs the same relay, whether it is alive.
	Probe() error
}
