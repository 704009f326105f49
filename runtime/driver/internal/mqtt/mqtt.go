// Package mqtt is the MQTT driver, less the client. Packages mqtt3 and mqtt5 each add one.
//
// A source acknowledges messages in the order that they came, as the protocol
// demands. MQTT has no negative ack, so after a failure it connects again, and
// the broker repeats everything from the failed message on.
package mqtt

import (
	"context"
	"math"
	"net"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Connect opens a session on conn. The client closes conn. It must not keep ctx.
type Connect func(ctx context.Context, conn net.Conn, o *Options) (Client, error)

// Options are the terms of a connection.
type Options struct {
	ClientID, Username, Password string
	Clean                        bool
	// Keepalive and SessionExpiry are in seconds.
	Keepalive     uint16
	SessionExpiry uint32
	Prefetch      uint16
	// Receive is given each message, in order, and Lost the reason why the connection ended. Neither blocks.
	Receive func(*Packet)
	Lost    func(error)
}

// A Client is one connection. It is safe for concurrent use.
type Client interface {
	Subscribe(ctx context.Context, filters []string, qos byte) error
	Unsubscribe(ctx context.Context, filter string) error
	// Publish returns when p is written, acknowledged or complete, by its QoS. It may keep p.
	Publish(ctx context.Context, p *Packet) error
	Close()
}

// A Packet is a PUBLISH.
type Packet struct {
	Topic   string
	Payload []byte
	QoS     byte
	Retain  bool

	// Only version 5 carries these.
	Header                     message.Header
	ContentType, ResponseTopic string
	Correlation                []byte
	// IsText is the payload format indicator, and Expiry is in seconds.
	IsText bool
	Expiry *uint32

	// Only one that was received has these. Ack does nothing once the connection has gone.
	ID        uint16
	Duplicate bool
	Ack       func()
}

func qos(s *settings.MQTTClient) byte { return byte(*s.QoS) }

func seconds(d time.Duration, limit int64) int64 { return min(int64(math.Ceil(d.Seconds())), limit) }
