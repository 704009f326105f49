package amqp

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	// maxShort is the length of the longest name, key or property.
	maxShort = 255
	// propertyBytes is at least the size of the properties that no header stands for.
	propertyBytes = 6 * maxShort
	// usualFrame is RabbitMQ's default size of a frame, which all properties and headers share.
	usualFrame = 128 << 10
)

func isProperty(name string) bool { return new(letter).property(name) != nil }

func incoming(d *amqp091.Delivery, queue string) *message.Message {
	header := mapping.Properties("Content-Type", d.ContentType, "Content-Encoding", d.ContentEncoding, "Correlation-Id", d.CorrelationId, "Reply-To", d.ReplyTo)
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		header = appendFields(header, name, d.Headers[name])
	}
	attributes := append(make([]value.Member, 0, 8),
		mapping.Text("amqp.queue", queue), mapping.Text("amqp.exchange", d.Exchange), mapping.Text("amqp.routing_key", d.RoutingKey),
		mapping.Int("amqp.delivery_tag", int64(d.DeliveryTag)), mapping.Bool("amqp.redelivered", d.Redelivered))
	if d.MessageId != "" {
		attributes = append(attributes, mapping.Text("amqp.message_id", d.MessageId))
	}
	if !d.Timestamp.IsZero() {
		attributes = append(attributes, mapping.Time("amqp.timestamp", d.Timestamp))
	}
	m := mapping.Incoming(d.Body, d.RoutingKey, header, queue, attributes...)
	m.Sent = &message.Sent{Time: d.Timestamp, Properties: mapping.Properties(
		"routing_key", d.RoutingKey, "message_id", d.MessageId, "type", d.Type, "app_id", d.AppId, "user_id", d.UserId, "expiration", d.Expiration)}
	if d.Priority != 0 {
		m.Sent.Properties = m.Sent.Properties.Add("priority", strconv.Itoa(int(d.Priority)))
	}
	mapping.AdoptKey(m) // senders do not keep message_id unique
	return m
}

// A letter is a message that is ready to publish.
type letter struct {
	key string
	amqp091.Publishing
	// headerBytes is at least the size of the frame that holds all but the body.
	headerBytes int
}

// outgoing returns a letter that refers to m. The error is a [*driver.Error].
func (d *destination) outgoing(m *message.Message) (*letter, error) {
	key, err := d.routingKey(m)
	if err != nil {
		return nil, driver.TemplateError("routing_key", err)
	}
	body, header, err := d.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	l := &letter{key: key, headerBytes: propertyBytes, Publishing: amqp091.Publishing{
		Body: body, MessageId: m.IdempotencyKey(), Timestamp: m.ReceivedAt, DeliveryMode: amqp091.Persistent, Headers: amqp091.Table{},
	}}
	if !*d.keys.Persistent {
		l.DeliveryMode = amqp091.Transient
	}
	if len(l.MessageId) > maxShort {
		l.MessageId = mapping.Hash(l.MessageId)
	}
	native := d.carrier.Native(m)
	if native {
		d.restore(l, m)
	} else if m.Sent != nil && !m.Sent.Time.IsZero() {
		l.Timestamp = m.Sent.Time
	}
	d.carrier.Keep(m, header, func(f message.Field) bool { return l.add(d.harmless(f), native) })
	return l, nil
}

func (d *destination) routingKey(m *message.Message) (string, error) {
	if !d.keys.RoutingKey.IsSet() {
		return d.carrier.Properties(m).Get("routing_key"), nil
	}
	key, err := d.keys.RoutingKey.Render(m)
	if err == nil && len(key) > maxShort {
		err = fmt.Errorf("it has %d bytes, and the limit is %d", len(key), maxShort)
	}
	return key, err
}

// restore gives l the properties that m came with.
func (d *destination) restore(l *letter, m *message.Message) {
	sent := m.Sent.Properties
	priority, _ := strconv.ParseUint(sent.Get("priority"), 10, 8) // none is 0
	l.Timestamp, l.Priority = m.Sent.Time, uint8(priority)
	l.Type, l.AppId, l.Expiration = sent.Get("type"), sent.Get("app_id"), d.carrier.Expiry(m, "expiration")
	if m.KeySuffix == "" { // or consumers that drop repeats by it would lose the message's other deliveries
		l.MessageId = sent.Get("message_id")
	}
	if user := sent.Get("user_id"); user == d.user {
		l.UserId = user
	} else if user != "" { // the broker refuses any name but that of the login
		d.carrier.LeaveOut(m, 1)
	}
}

// harmless respells a message's own CC and BCC, which would have the broker route it to more queues.
func (d *destination) harmless(f message.Field) message.Field {
	if (f.Name == "Cc" || f.Name == "Bcc") && !d.carrier.Sets(f.Name) && f.Wire != nil {
		return mapping.Typed(f.Name, f.Value, f.Wire.Type, f.Wire.Data)
	}
	return f
}

// add reports whether l can carry f.
func (l *letter) add(f message.Field, native bool) bool {
	v, isItem := fieldValue(f)
	size := len(f.Name) + len(f.Value) + 16
	if len(f.Name) > maxShort || f.Name == "X-Delivery-Count" || !native && (isDeathRecord(f.Name) || l.headerBytes+size > usualFrame) {
		return false
	}
	if !native { // what came in one frame fits in one
		l.headerBytes += size
	}
	inTable := strings.HasPrefix(mapping.WireType(f), typePrefix) || v == nil
	if property := l.property(f.Name); property != nil && !inTable && *property == "" && len(f.Value) <= maxShort {
		*property = f.Value
		return true
	}
	name := f.Spelling()
	earlier, repeated := l.Headers[name]
	if items, ok := earlier.([]any); ok {
		v = append(items, v)
	} else if repeated {
		v = []any{earlier, v}
	} else if isItem {
		v = []any{v}
	}
	l.Headers[name] = v
	return true
}

// isDeathRecord reports whether a header is one that the broker reads, and that needs its own types.
func isDeathRecord(name string) bool {
	return name == "X-Death" || strings.HasPrefix(name, "X-First-Death-") || strings.HasPrefix(name, "X-Last-Death-")
}

// property returns the property that stands for a header, or nil.
func (l *letter) property(name string) *string {
	switch name {
	case "Content-Type":
		return &l.ContentType
	case "Content-Encoding":
		return &l.ContentEncoding
	case "Correlation-Id":
		return &l.CorrelationId
	case "Reply-To":
		return &l.ReplyTo
	}
	return nil
}

// is reports whether r is the return of l. A return has no sequence number.
func (l *letter) is(r *amqp091.Return) bool {
	return l.key == r.RoutingKey && l.MessageId == r.MessageId && bytes.Equal(l.Body, r.Body) &&
		reflect.DeepEqual(l.Headers["Idempotency-Key"], r.Headers["Idempotency-Key"])
}
