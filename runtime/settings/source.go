package settings

import (
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Source holds the keys that every type of source has.
type Source struct {
	// The name that routes know it by.
	Name string `key:"name,required,fixed" is:"name"`
	Preset
	// The protocol.
	Type string `key:"type,required,fixed"`
	// Whether the relay serves, polls or subscribes. The default follows from the other keys.
	Mode string `key:"mode,fixed,wired" enum:"listen poll subscribe"`
	// The largest message accepted. Default: 10MiB, but 1MiB for mqtt and 4MiB for openai.
	MaxBodyBytes Size `key:"max_body_bytes"`
	// The encoding of bodies that declare none, by its WHATWG name, such as windows-1252 or shift_jis. They become UTF-8.
	Charset string `key:"charset,fixed,wired"`
	// The message's id, such as {{.json.id}}. If it is empty, fails or is over 256 bytes, the message gets the id
	// that it would have without this key.
	ID Template `key:"id" is:"key"`
	// Drop repeats of a message.
	Dedupe *Dedupe `key:"dedupe,wired"`
	// When the sender is told of success: once the message is delivered or
	// dead-lettered, or as soon as it is in the buffer.
	Ack string `key:"ack" enum:"delivered accepted" default:"delivered"`
	// Answer the caller with a destination's reply.
	Respond *Respond `key:"respond"`
	// Deliver the messages of one key one at a time, in the order that they came.
	Ordering *Ordering `key:"ordering"`

	Driver Driver
	Kept   KeptCredentials
	// Decode is nil if bodies are only forwarded, or if the driver decodes them.
	Decode message.Decoder
}

// The defaults of [Source.MaxBodyBytes].
const (
	BodyLimit       = 10 << 20
	MQTTBodyLimit   = 1 << 20
	OpenAIBodyLimit = 4 << 20
)

// CallerWait returns how long a caller is kept waiting. Without respond, that is the default of its timeout.
func (s *Source) CallerWait() time.Duration {
	var respond Respond
	if s.Respond != nil {
		respond = *s.Respond
	}
	return respond.WithDefaults().Timeout
}

// Respond answers a caller with a destination's reply.
type Respond struct {
	// The destination whose reply the caller gets.
	From string `key:"from,required,fixed" is:"destination"`
	// How long the caller may be kept waiting for that reply.
	Timeout time.Duration `key:"timeout" default:"30s"`
}

// Ordering delivers the messages of one key one at a time. Without it, a broker's own keys
// keep their order at each destination: those of Kafka and Event Hubs, FIFO groups, ordering keys and sessions.
type Ordering struct {
	// With false, no order is kept, not even that of a broker's own keys.
	Enabled *bool `key:"enabled,fixed" default:"true"`
	// Messages with the same key are delivered in order. A message whose key is empty or fails is not ordered.
	// Default: what the source groups messages by, such as a partition or a connection.
	Key Template `key:"key" is:"key"`
}

// IsOn reports whether the spec asks for ordering. The receiver may be nil.
func (o *Ordering) IsOn() bool { return o != nil && *o.WithDefaults().Enabled }
