package settings

// Learned holds the keys of a learned router.
type Learned struct {
	// learned: what it reads, of which the first 8KiB count. Default: the body.
	Text Template `key:"text"`
	// learned: the file that ai train writes, beside the spec. It is built into the relay.
	Weights string `key:"weights,fixed,wired"`
	// learned: the share of its decisions that should be right.
	Precision float64 `key:"precision" min:"0.5" max:"1" default:"0.97"`
	// learned: the share of sure messages that the next router decides all the same. Default: 0.
	Audit float64 `key:"audit" max:"1"`
}
