package settings

// LineInput is a source that reads one message from each line of stdin.
type LineInput struct {
	// Whether a line is a body or a whole envelope.
	Format string `key:"format" enum:"body envelope" default:"body"`
}

// FileInput is a source that reads one message from each line of a file.
type FileInput struct {
	// The file.
	Path string `key:"path,required" is:"file"`
	LineInput
	// Keep reading as the file grows or is rotated.
	Follow bool `key:"follow"`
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
	// The file. It is created if need be, and so is its folder.
	Path string `key:"path,required" is:"file"`
	LineOutput
	// A message counts as delivered only once it would survive a power cut.
	Sync *bool `key:"sync" default:"true"`
}

func (LineInput) driver()  {}
func (LineOutput) driver() {}
