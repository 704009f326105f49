// Package order is what hikyakuc asks of a workbench, as the JSON in its one
// argument. Both come from one release, so the format is not a promise.
package order

import (
	"time"

	"github.com/hikyakuc/hikyakuc/internal/dlq"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Order has one command set.
type Order struct {
	EnvFile string
	Vars    map[string]string
	// Color is for stdout, and Progress says that stderr is a terminal.
	Color, Progress, Verbose, JSON bool

	Route  *Route
	AITest *AITest
	Train  *Train
	Replay *Replay
	Test   *Test
	Send   *Send
	Chaos  *Chaos
	Doctor *Doctor
	Trace  *Trace
	Bench  *Bench
}

// A Message is given by flags.
type Message struct {
	// Data is the body, or @ and the path of a file, or @- for stdin.
	Data                 string
	ContentType, Subject string
	// Headers are "Name: value", and Attributes "name=value".
	Headers, Attributes []string
}

// Route puts one message through the routes of a source.
type Route struct {
	Source  string
	DryRun  bool
	Message Message
}

// AITest scores a route on labelled cases.
type AITest struct {
	Route, Baseline string
	Cases           []string
	Sweep           bool
	// TextPaths has, by route, where in a body its routers' templates look.
	TextPaths      map[string][][]string
	MinAccuracy    float64
	Bins           int
	Record, Replay string
}

// Train writes the weights of a route's learned router.
type Train struct {
	Route string
	Cases []string
	// Files has the path of the weights, by route.
	Files map[string]string
}

// Replay sends dead letters again, to a destination if one is named.
type Replay struct {
	Letters dlq.Selection
	To      string
}

// Test runs the tests in some files, or those whose names match Run.
type Test struct {
	Files      []string
	Run, JUnit string
	// Update writes the golden files, in place of comparing them.
	Update bool
	// MayMatchNone says that Run is meant for the tests of other specs too.
	MayMatchNone bool
	// UnusedSecrets may be named in a test, though the relay does not ask for them.
	UnusedSecrets []string
}

// Send gives one message to a destination.
type Send struct {
	To      string
	Message Message
}

// Chaos sends messages to a destination that is made to fail.
type Chaos struct {
	Destination string
	Fault       settings.Fault
	Count       int
	Message     Message
}

// Doctor probes what the relay depends on.
type Doctor struct {
	Timeout time.Duration
	// Servers are the custom System One servers that list their models, by provider.
	Servers map[string]settings.SystemOneServer
}

// Trace puts each line of stdin through the relay, and prints a list of [Facts].
type Trace struct {
	// Source is empty for every source, or for the one that an envelope names.
	Source    string
	Envelopes bool
	// Now is when messages arrive, unless an envelope says.
	Now time.Time
}

// Facts are what became of the message on a line, by subject.
type Facts struct {
	Line int
	Of   map[string]string
}

// Bench puts the lines of stdin through the relay again and again, writes a profile, and prints a [BenchResult].
type Bench struct {
	Source    string
	Envelopes bool
	Duration  time.Duration
	Profile   string
}

// StepLabel marks the samples of a profile that fall in a transform. Its value is a path such as routes[0].transforms[1].
const StepLabel = "step"

// A BenchResult counts what a bench did.
type BenchResult struct {
	Messages, Deliveries, DeadLetters int64
	Took                              time.Duration
}
