// Package order is what hikyakuc asks of a workbench, as the JSON in its one
// argument. Both come from one release, so the format is not a promise.
package order

import "github.com/hikyakuc/hikyakuc/internal/dlq"

// An Order has one command set.
type Order struct {
	EnvFile string
	Vars    map[string]string
	// Color is for stdout, and Progress says that stderr is a terminal.
	Color, Progress, Verbose, JSON bool

	Route  *Route
	AITest *AITest
	Replay *Replay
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
