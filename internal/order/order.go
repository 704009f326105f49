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
	Replay *Replay
	Test   *Test
	Send   *Send
	Chaos  *Chaos
	Doctor *Doctor
	Trace  *Trace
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
	Route, Cases   string
	MinAccuracy    float64
	Bins           int
	Record, Replay string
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
