package settings

// Learned holds the keys of a learned router.
type Learned struct {
	// learned: the text that the router decides by. It reads only the first 8KiB. Default: the message's body.
	Text Template `key:"text"`
	// learned: the file that ai train writes, beside the spec. It is built into the relay.
	Weights string `key:"weights,fixed,wired"`
	// learned: the share of its decisions that should be right. The higher this is, the more messages it leaves to
	// the next router.
	Precision float64 `key:"precision" min:"0.5" max:"1" default:"0.97"`
	// learned: the share of the messages that it is sure of which it still passes to the next router, as a spot
	// check. Default: 0.
	Audit float64 `key:"audit" max:"1"`
}
