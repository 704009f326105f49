package mqtt5

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// writeLimit bounds the write of one packet.
const writeLimit = time.Minute

// A packetConn sends each packet in one write. The client writes a packet in
// pieces, and holds the lock of a connection that has one while it does.
type packetConn struct {
	net.Conn
	broken atomic.Bool

	mu     sync.Mutex
	packet []byte
}

func (c *packetConn) Lock() { c.mu.Lock() }

func (c *packetConn) Write(p []byte) (int, error) {
	if c.broken.Load() {
		return 0, net.ErrClosed
	}
	c.packet = append(c.packet, p...)
	return len(p), nil
}

// Unlock sends the packet. A failure closes the connection, which the client's reader then reports.
func (c *packetConn) Unlock() {
	defer c.mu.Unlock()
	err := c.SetWriteDeadline(time.Now().Add(writeLimit))
	if err == nil {
		_, err = c.Conn.Write(c.packet)
	}
	if err != nil {
		c.broken.Store(true)
		c.Close()
	}
	if c.packet = c.packet[:0]; cap(c.packet) > 64<<10 {
		c.packet = nil
	}
}
