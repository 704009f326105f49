package mqtt

import (
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// The bounds on waiting messages, past which those of QoS 0 are dropped. The broker bounds the others.
const (
	inboxPackets = 65536
	inboxBytes   = 64 << 20
)

// An inbox takes messages from the client without blocking, so that pings are
// answered while the relay has no room.
type inbox struct {
	ready host.Bell // rung if something may be waiting

	mu      sync.Mutex
	packets []*Packet
	bytes   int
}

func newInbox() *inbox { return &inbox{ready: host.NewBell()} }

// put reports whether there was room.
func (b *inbox) put(p *Packet) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.QoS == 0 && (len(b.packets) >= inboxPackets || b.bytes >= inboxBytes) {
		return false
	}
	b.packets, b.bytes = append(b.packets, p), b.bytes+len(p.Payload)
	b.ready.Ring()
	return true
}

// first returns the oldest message, or nil.
func (b *inbox) first() *Packet {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.packets) == 0 {
		return nil
	}
	return b.packets[0]
}

func (b *inbox) removeFirst() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytes -= len(b.packets[0].Payload)
	b.packets[0], b.packets = nil, b.packets[1:]
}
