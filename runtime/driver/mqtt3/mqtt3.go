// Package mqtt3 connects a relay to an MQTT 3.1.1 broker. Only the body of a message travels.
package mqtt3

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mqtt"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Source returns a source that subscribes to topics.
func Source(s settings.MQTTInput) driver.Source { return mqtt.Source(s, connect) }

// Destination returns a destination that publishes each message.
func Destination(s settings.MQTTOutput) driver.Destination {
	return mqtt.Destination(s, connect, false)
}

type client struct{ paho paho.Client }

func connect(ctx context.Context, conn net.Conn, o *mqtt.Options) (mqtt.Client, error) {
	const version311 = 4
	keepalive := time.Duration(o.Keepalive) * time.Second
	options := paho.NewClientOptions().SetProtocolVersion(version311).
		SetClientID(o.ClientID).SetUsername(o.Username).SetPassword(o.Password).SetCleanSession(o.Clean).
		SetKeepAlive(keepalive).SetPingTimeout(max(keepalive, 10*time.Second)).SetWriteTimeout(time.Minute).
		SetAutoReconnect(false).SetAutoAckDisabled(true).SetOrderMatters(true).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return conn, nil }).
		SetConnectionLostHandler(func(_ paho.Client, err error) { o.Lost(err) }).
		SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			o.Receive(&mqtt.Packet{
				Topic: m.Topic(), Payload: m.Payload(), QoS: m.Qos(), Retain: m.Retained(),
				ID: m.MessageID(), Duplicate: m.Duplicate(), Ack: m.Ack,
			})
		})
	options.Servers = []*url.URL{{}} // it wants one, though conn is open
	c := client{paho.NewClient(options)}
	err := wait(ctx, c.paho.Connect())
	if errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword) || errors.Is(err, packets.ErrorRefusedNotAuthorised) || errors.Is(err, packets.ErrorRefusedIDRejected) {
		return nil, driver.Refuse(err, "mqtt:login")
	}
	return c, err
}

func wait(ctx context.Context, t paho.Token) error {
	select {
	case <-t.Done():
		return t.Error()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c client) Subscribe(ctx context.Context, filters []string, qos byte) error {
	request := map[string]byte{}
	for _, filter := range filters {
		request[filter] = qos
	}
	token := c.paho.SubscribeMultiple(request, nil)
	if err := wait(ctx, token); err != nil {
		return err
	}
	for filter, code := range token.(*paho.SubscribeToken).Result() {
		if code >= 0x80 {
			return fmt.Errorf("the broker refused the filter %q", filter)
		}
	}
	return nil
}

func (c client) Unsubscribe(ctx context.Context, filter string) error {
	return wait(ctx, c.paho.Unsubscribe(filter))
}

func (c client) Publish(ctx context.Context, p *mqtt.Packet) error {
	token, err := connection.Detach(ctx, func() (paho.Token, error) { return c.paho.Publish(p.Topic, p.QoS, p.Retain, p.Payload), nil })
	if err != nil {
		return err
	}
	if err = wait(ctx, token); err == nil && p.QoS == 0 && !c.paho.IsConnectionOpen() {
		return paho.ErrNotConnected // the client discards such a message without a word
	}
	return err
}

func (c client) Close() { c.paho.Disconnect(1000) }
