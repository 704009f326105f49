package settings

import "time"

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
	// The message's id, such as {{.json.id}}. If it is empty, fails or is over 256
	// bytes, the usual id applies.
	ID Template `key:"id" is:"key"`
	// Drop repeats of a message.
	Dedupe *Dedupe `key:"dedupe,wired"`
	// When the sender is told of success: once the message is delivered or
	// dead-lettered, or as soon as it is in the buffer. Default: delivered.
	Ack string `key:"ack" enum:"delivered accepted"`
	// Answer the caller with a destination's reply.
	Respond *Respond `key:"respond"`
	// Deliver the messages of one key one at a time, in the order that they came.
	Ordering *Ordering `key:"ordering"`

	Driver Driver
	Kept   KeptCredentials
}

// Respond answers a caller with a destination's reply.
type Respond struct {
	// The destination.
	From string `key:"from,required,fixed" is:"destination"`
	// How long the caller is kept waiting. Default: 30s.
	Timeout time.Duration `key:"timeout"`
}

// Ordering delivers the messages of one key one at a time. Without it, a broker's own keys
// keep their order at each destination: those of Kafka and Event Hubs, FIFO groups, ordering keys and sessions.
type Ordering struct {
	// With false, no order is kept, not even that of a broker's own keys. Default: true.
	Enabled *bool `key:"enabled,fixed"`
	// The key. A message for which it is empty or fails is not ordered. Default: the
	// source's own unit, such as a partition or a connection.
	Key Template `key:"key" is:"key"`
}

// IsOn reports whether the spec asks for ordering. The receiver may be nil.
func (o *Ordering) IsOn() bool { return o != nil && (o.Enabled == nil || *o.Enabled) }
