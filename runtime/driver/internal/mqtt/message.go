package mqtt

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// userProperty is the wire type of a user property that has the name of the content type.
const userProperty = "mqtt:user"

func incoming(p *Packet) *message.Message {
	for i, f := range p.Header {
		if f.Name == "Content-Type" {
			p.Header[i] = mapping.Typed(f.Spelling(), f.Value, userProperty, "")
		}
	}
	m := mapping.Incoming(p.Payload, p.Topic, p.Header, p.Topic,
		mapping.Text("mqtt.topic", p.Topic), mapping.Int("mqtt.qos", int64(p.QoS)), mapping.Bool("mqtt.retained", p.Retain),
		mapping.Bool("mqtt.duplicate", p.Duplicate), mapping.Int("mqtt.packet_id", int64(p.ID)))
	if p.ContentType != "" {
		m.SetContentType(p.ContentType)
	}
	if len(p.Correlation) > 0 {
		m.SetAttribute("mqtt.correlation_data", value.String(mapping.Text64(string(p.Correlation))))
	}
	sent := mapping.Properties("Content-Type", p.ContentType, "response_topic", p.ResponseTopic, "correlation_data", string(p.Correlation))
	if p.IsText {
		sent = sent.Add("payload_format", "1")
	}
	if p.Expiry != nil {
		sent = sent.Add("message_expiry", strconv.FormatUint(uint64(*p.Expiry), 10))
	}
	m.Sent = &message.Sent{Properties: sent}
	mapping.AdoptKey(m)
	return m
}

// packet returns what to publish for m. The error is a [*driver.Error].
func (d *destination) packet(m *message.Message) (*Packet, error) {
	topic, err := mapping.Name("topic", d.keys.Topic, m)
	if err != nil {
		return nil, err
	}
	if err := brokername.MQTTTopic(topic); err != nil {
		return nil, driver.TemplateError("topic", fmt.Errorf("it %w", err))
	}
	body, header, err := d.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	p := &Packet{Topic: topic, Payload: body, QoS: qos(&d.keys.MQTTClient), Retain: d.keys.Retain}
	if !d.hasProperties {
		d.carrier.LeaveOutAll(m, header)
		return p, nil
	}
	for _, f := range d.carrier.Keep(m, header, isText) {
		if f.Name == "Content-Type" && mapping.WireType(f) != userProperty && p.ContentType == "" {
			p.ContentType = f.Value
		} else {
			p.Header = append(p.Header, f)
		}
	}
	sent := d.carrier.Properties(m)
	p.ResponseTopic, p.Correlation = sent.Get("response_topic"), mapping.KeyBytes(sent.Get("correlation_data"))
	p.IsText = sent.Get("payload_format") != "" && utf8.Valid(body)
	if expiry, err := strconv.ParseUint(d.carrier.Expiry(m, "message_expiry"), 10, 32); err == nil {
		p.Expiry = new(uint32(expiry))
	}
	return p, nil
}

func isText(f message.Field) bool {
	return brokername.IsMQTTText(f.Name) && brokername.IsMQTTText(f.Value)
}
