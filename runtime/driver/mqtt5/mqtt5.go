// Package mqtt5 connects a relay to an MQTT 5 broker. Headers travel as user properties.
package mqtt5

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mqtt"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Source returns a source that subscribes to topics.
func Source(s settings.MQTTInput) driver.Source { return mqtt.Source(s, connect) }

// Destination returns a destination that publishes each message.
func Destination(s settings.MQTTOutput) driver.Destination { return mqtt.Destination(s, connect, true) }

type client struct {
	paho      *paho.Client
	conn      *packetConn
	maxPacket *uint32 // the broker's
}

// refusedLogins are the reason codes for a bad id, password or method, and for a client that is not authorized or is banned.
var refusedLogins = []byte{0x85, 0x86, 0x87, 0x8a, 0x8c}

// silentSession drops the acks that the library sends by itself. Its manual mode
// sends them on a timer, which caps throughput and loses the last ones at a disconnect.
type silentSession struct{ *state.State }

func (silentSession) Ack(*packets.Publish) error { return nil }

func connect(ctx context.Context, conn net.Conn, o *mqtt.Options) (mqtt.Client, error) {
	c, session := &client{conn: &packetConn{Conn: conn}}, state.NewInMemory()
	lost := func(err error) {
		o.Lost(err)
		_ = session.Close() // which wakes whoever waits for an answer, and cannot fail in memory
	}
	c.paho = paho.NewClient(paho.ClientConfig{
		Conn: c.conn, Session: silentSession{session},
		PacketTimeout: 24 * time.Hour, // contexts bound each request
		OnClientError: lost,
		OnServerDisconnect: func(d *paho.Disconnect) {
			lost(fmt.Errorf("the broker disconnected with reason code 0x%02x", d.ReasonCode))
		},
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			o.Receive(received(r.Packet, session))
			return true, nil
		}},
	})
	request := &paho.Connect{
		ClientID: o.ClientID, CleanStart: o.Clean, KeepAlive: o.Keepalive,
		Username: o.Username, UsernameFlag: o.Username != "", Password: []byte(o.Password), PasswordFlag: o.Password != "",
		Properties: &paho.ConnectProperties{
			SessionExpiryInterval: &o.SessionExpiry, ReceiveMaximum: new(max(o.Prefetch, 1)), RequestProblemInfo: true,
		},
	}
	answer, err := c.paho.Connect(ctx, request)
	if err != nil && answer != nil && answer.ReasonCode >= 0x80 {
		reason, _, _ := strings.Cut((&packets.Connack{ReasonCode: answer.ReasonCode}).Reason(), " - ")
		err = fmt.Errorf("the broker refused the connection: %s (0x%02x)", reason, answer.ReasonCode)
		if slices.Contains(refusedLogins, answer.ReasonCode) {
			return nil, driver.Refuse(err, "mqtt:login")
		}
		return nil, err
	} else if err != nil {
		return nil, err
	}
	if answer.Properties != nil {
		c.maxPacket = answer.Properties.MaximumPacketSize
	}
	return c, nil
}

func received(in *paho.Publish, session *state.State) *mqtt.Packet {
	p := &mqtt.Packet{Topic: in.Topic, Payload: in.Payload, QoS: in.QoS, Retain: in.Retain, ID: in.PacketID, Duplicate: in.Duplicate()}
	p.Ack = func() { _ = session.Ack(&packets.Publish{PacketID: p.ID, QoS: p.QoS}) } // a failed write ends the connection
	if in.Properties != nil {
		p.ContentType = in.Properties.ContentType
		p.Correlation = in.Properties.CorrelationData
		p.ResponseTopic, p.Expiry = in.Properties.ResponseTopic, in.Properties.MessageExpiry
		p.IsText = in.Properties.PayloadFormat != nil && *in.Properties.PayloadFormat == 1
		for _, property := range in.Properties.User {
			p.Header = append(p.Header, message.NewField(property.Key, property.Value))
		}
	}
	return p
}

func (c *client) Subscribe(ctx context.Context, filters []string, qos byte) error {
	const retainedIfNew = 1
	request := new(paho.Subscribe)
	for _, filter := range filters {
		request.Subscriptions = append(request.Subscriptions, paho.SubscribeOptions{Topic: filter, QoS: qos, RetainHandling: retainedIfNew})
	}
	answer, err := c.paho.Subscribe(ctx, request)
	if answer != nil {
		if i := slices.IndexFunc(answer.Reasons, func(code byte) bool { return code >= 0x80 }); i >= 0 && i < len(filters) {
			return fmt.Errorf("the broker refused the filter %q with reason code 0x%02x", filters[i], answer.Reasons[i])
		}
	}
	return err
}

func (c *client) Unsubscribe(ctx context.Context, filter string) error {
	_, err := c.paho.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{filter}})
	return err
}

func (c *client) Publish(ctx context.Context, p *mqtt.Packet) error {
	out := &paho.Publish{Topic: p.Topic, Payload: p.Payload, QoS: p.QoS, Retain: p.Retain, Properties: &paho.PublishProperties{
		ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: p.Correlation, MessageExpiry: p.Expiry,
	}}
	if p.IsText {
		out.Properties.PayloadFormat = new(byte(1))
	}
	for _, f := range p.Header {
		out.Properties.User.Add(f.Spelling(), f.Value)
	}
	if c.maxPacket != nil { // or the broker would disconnect, failing other messages too
		if size, _ := out.Packet().WriteTo(io.Discard); size > int64(*c.maxPacket) {
			return refusal(0x95, fmt.Errorf("the packet has %d bytes, and the broker takes %d", size, *c.maxPacket))
		}
	}
	// The client's own wait ends with ctx, but not its write.
	wait, cancel := context.WithCancel(context.Background())
	defer cancel()
	answer, err := connection.Detach(ctx, func() (*paho.PublishResponse, error) { return c.paho.Publish(wait, out) })
	switch {
	case answer != nil && answer.ReasonCode >= 0x80:
		return refusal(answer.ReasonCode, cmp.Or(err, errors.New("the broker refused the message")))
	case errors.Is(err, paho.ErrInvalidArguments): // the broker does not offer the qos, or retain
		return driver.Refuse(err)
	case errors.Is(err, packets.ErrEncoding):
		return driver.Fail(driver.Permanent, err)
	case err == nil && p.QoS == 0 && c.conn.broken.Load():
		return net.ErrClosed
	}
	return err
}

func refusal(code byte, err error) *driver.Error {
	tag := fmt.Sprintf("mqtt:0x%02x", code)
	switch code {
	case 0x87:
		return driver.Refuse(err, tag)
	case 0x83, 0x90, 0x95, 0x99:
		return driver.Fail(driver.Permanent, err, tag)
	case 0x97:
		return driver.Fail(driver.RateLimited, err, tag, "429")
	}
	return driver.Fail(driver.Transient, err, tag)
}

func (c *client) Close() {
	defer time.AfterFunc(time.Second, func() { c.conn.Close() }).Stop()
	_ = c.paho.Disconnect(new(paho.Disconnect)) // it closes the connection either way
}
