package amqp

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxShort is the length of the longest name, key or property.
const maxShort = 255

func incoming(d *amqp091.Delivery, queue string) *message.Message {
	header := make(message.Header, 0, len(d.Headers)+1)
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		values, repeated := d.Headers[name].([]any)
		if !repeated {
			values = []any{d.Headers[name]}
		}
		for _, v := range values {
			header = append(header, message.Field{Name: message.CanonicalName(name), Value: fieldText(v)})
		}
	}
	for _, f := range [...]message.Field{
		{Name: "Content-Type", Value: d.ContentType}, {Name: "Content-Encoding", Value: d.ContentEncoding},
		{Name: "Correlation-Id", Value: d.CorrelationId}, {Name: "Reply-To", Value: d.ReplyTo},
	} {
		if f.Value != "" {
			header = append(slices.DeleteFunc(header, func(other message.Field) bool { return other.Name == f.Name }), f)
		}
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
	if d.MessageId != "" {
		m.SetID(d.MessageId)
	} else {
		mapping.AdoptKey(m)
	}
	return m
}

// fieldText returns a value of a table as text.
func fieldText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		if utf8.ValidString(v) {
			return v
		}
		return base64.StdEncoding.EncodeToString([]byte(v))
	case []byte:
		return fieldText(string(v))
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case amqp091.Decimal:
		return strconv.FormatFloat(float64(v.Value)/math.Pow10(int(v.Scale)), 'f', int(v.Scale), 64)
	case amqp091.Table, []any:
		if text, err := json.Marshal(v); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(v)
}

// A letter is a message that is ready to publish.
type letter struct {
	key string
	amqp091.Publishing
	// headerBytes is at least the size of the frame that holds all but the body.
	headerBytes int
}

// outgoing returns a letter that refers to m. The error is a [*driver.Error].
func outgoing(m *message.Message, keys *settings.AMQPOutput) (*letter, error) {
	key, err := keys.RoutingKey.Render(m)
	if err == nil && len(key) > maxShort {
		err = fmt.Errorf("it has %d bytes, and the limit is %d", len(key), maxShort)
	}
	if err != nil {
		return nil, driver.TemplateError("routing_key", err)
	}
	body, header, err := mapping.Outgoing(m, &keys.Payload)
	if err != nil {
		return nil, err
	}
	l := &letter{key: key, headerBytes: 2 * maxShort, Publishing: amqp091.Publishing{
		Body: body, MessageId: m.ID(), Timestamp: m.ReceivedAt, DeliveryMode: amqp091.Persistent, Headers: amqp091.Table{},
	}}
	if keys.Persistent != nil && !*keys.Persistent {
		l.DeliveryMode = amqp091.Transient
	}
	if len(l.MessageId) > maxShort {
		l.MessageId = fmt.Sprintf("%x", sha256.Sum256([]byte(l.MessageId)))
	}
	for _, f := range header {
		if err := l.add(f); err != nil {
			return nil, driver.Fail(driver.Permanent, err)
		}
	}
	return l, nil
}

func (l *letter) add(f message.Field) error {
	l.headerBytes += len(f.Name) + len(f.Value) + 11
	switch property := l.property(f.Name); {
	case len(f.Name) > maxShort, property != nil && len(f.Value) > maxShort:
		return fmt.Errorf("header %.40s is over AMQP's limit of %d bytes", f.Name, maxShort)
	case property != nil:
		*property = f.Value
	case f.Name == "X-Death", f.Name == "X-Delivery-Count", strings.HasPrefix(f.Name, "X-First-Death-"), strings.HasPrefix(f.Name, "X-Last-Death-"):
		// These are a broker's record of an earlier journey.
	default:
		switch earlier := l.Headers[f.Name].(type) {
		case string:
			l.Headers[f.Name] = []any{earlier, f.Value}
		case []any:
			l.Headers[f.Name] = append(earlier, f.Value)
		default:
			l.Headers[f.Name] = f.Value
		}
	}
	return nil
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
