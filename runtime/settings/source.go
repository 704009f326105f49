package settings

// Source holds the keys that every type of source has.
type Source struct {
	// The name that routes know it by.
	Name string `key:"name,required,fixed" is:"name"`
	// The protocol.
	Type string `key:"type,required,fixed"`
	// Whether the relay serves, polls or subscribes. The default follows from the other keys.
	Mode string `key:"mode,fixed,wired" enum:"listen poll subscribe"`
	// The largest message accepted. Default: 10MiB.
	MaxBodyBytes Size `key:"max_body_bytes"`
	// Drop repeats of a message.
	Dedupe *Dedupe `key:"dedupe,wired"`

	Driver Driver
}
