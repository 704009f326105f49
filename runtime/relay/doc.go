// Package relay runs what a generated main package describes. Every message takes one pipeline:
//
//	source ─batch─▶ admit ─▶ route ─▶ buffer ─▶ queue ─round─▶ send ─▶ finish ─▶ ack
//
// A source hands a batch to [source.Admit], in admit.go. There each message is
// checked for being a repeat, takes its ordering key, and is routed, all on the
// goroutine that received it. Routing turns it into deliveries. Once the buffer has
// room, and the disk has their records if there is a disk buffer, the message is [inflight].
//
// Each [delivery] then waits in a [queue], in queue.go: its destination's, or its
// route's if that does I/O. The queue sends it in a round, alone or with others,
// and keeps it if a failure may pass.
//
// Every delivery ends in [relay.finish], in finish.go. If it has failed, its dead
// letter goes through a queue first. A message is acked when its last required delivery is finished.
//
// The package links no protocol and no optional feature: they reach it through
// the fields of [Config].
package relay
