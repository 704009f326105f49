package settings

import (
	"path/filepath"
	"time"
)

// LineInput is a source that reads messages from stdin.
type LineInput struct {
	// How the input is divided into messages. With body, each line is a body, and with envelope, a whole envelope.
	// With csv, each record is a message. With json, each value is, or each element of an array.
	Format string `key:"format" enum:"body envelope csv json" default:"body"`
	// How format: csv is read.
	CSV CSV `key:"csv"`
	// Join lines, such as those of a stack trace, into one message.
	Multiline *Multiline `key:"multiline"`
}

// Multiline says which lines belong together.
type Multiline struct {
	// A regular expression. A line that does not match it continues the message before it.
	Starts string `key:"starts,required,fixed"`
	// How long a message waits for another line, when there is none to read.
	MaxWait time.Duration `key:"max_wait" default:"1s"`
}

// FileInput is a source that reads messages from files.
type FileInput struct {
	// The file, or a glob such as logs/**/*.log. A name that ends in .gz is inflated.
	Path string `key:"path,required" is:"file"`
	// Globs of files to leave out. One without a slash is matched against the file's name alone.
	Exclude []string `key:"exclude"`
	LineInput
	// Keep reading as files appear, grow or are rotated.
	Follow bool `key:"follow"`
	// The file in which the relay remembers how far it has got, so that it resumes there after a restart. Write none
	// to turn that off. Default with follow: RELAY.SOURCE.positions, beside the disk buffer or else in the working
	// directory.
	Positions string `key:"positions" is:"file"`
	// Where to begin in the files that already exist when the relay starts for the first time.
	Start string `key:"start" enum:"beginning end" default:"beginning"`
}

// PositionsFile returns where a source keeps its positions, or "" if it keeps none. buffer is the path of the disk buffer, if any.
func (f *FileInput) PositionsFile(relay, source, buffer string) string {
	switch {
	case f.Positions == "none":
		return ""
	case f.Positions != "" || !f.Follow:
		return f.Positions
	}
	return filepath.Join(filepath.Dir(filepath.Clean(buffer)), relay+"."+source+".positions")
}

// LineOutput is a destination that writes each message as a line of stdout or stderr.
type LineOutput struct {
	// Whether to write the whole envelope or only the body.
	Format string `key:"format" enum:"envelope body" default:"envelope"`
	// What to write in place of the message's body.
	Body Template `key:"body" is:"body"`
}

// FileOutput is a destination that appends each message to a file as a line.
type FileOutput struct {
	// The file, which is created along with its folder if need be. A value from a message cannot lead outside the
	// folder that the template starts with.
	Path Template `key:"path,required" is:"file"`
	LineOutput
	// How the file is compressed.
	Compression string `key:"compression" enum:"none gzip" default:"none"`
	// A message counts as delivered only once it would survive a power cut.
	Sync *bool `key:"sync" default:"true"`
}

func (LineInput) driver()  {}
func (LineOutput) driver() {}
