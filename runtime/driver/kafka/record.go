package kafka

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// incoming returns a message for r that shares no memory with its fetch.
func incoming(r *kgo.Record, partition string) *message.Message {
	m := message.New(bytes.Clone(r.Value))
	new(describer).describe(m, r, partition)
	return m
}

// A describer fills in messages. It remembers the last timestamp, since records come many to the millisecond.
type describer struct {
	keyless   *message.Sent
	timestamp value.Member
}

// describe gives m all of r but its value. It copies what it keeps, or one slow message would hold a whole fetch in memory.
func (d *describer) describe(m *message.Message, r *kgo.Record, partition string) {
	if d.keyless == nil || !r.Timestamp.Equal(d.keyless.Time) {
		d.keyless, d.timestamp = &message.Sent{Time: r.Timestamp}, mapping.Time("kafka.timestamp", r.Timestamp)
	}
	m.Sent = d.keyless
	if r.Key != nil {
		m.Sent = &message.Sent{Key: bytes.Clone(r.Key), Time: r.Timestamp}
	}
	header := make(message.Header, len(r.Headers))
	for i, h := range r.Headers {
		if h.Value == nil {
			header[i] = mapping.Typed(h.Key, "", message.TypeNull, "")
		} else {
			header[i] = message.NewField(h.Key, string(h.Value))
		}
	}
	mapping.Address(m, r.Topic, header)
	m.SetAttributes(mapping.Text("kafka.topic", r.Topic), mapping.Int("kafka.partition", int64(r.Partition)), mapping.Int("kafka.offset", r.Offset),
		mapping.Text("kafka.key", value.View(m.Sent.Key)), d.timestamp, mapping.Text("ordering_key", partition))
	if r.Value == nil {
		m.SetNoBody()
	}
	if !mapping.AdoptKey(m) {
		id := append(append(make([]byte, 0, 64), r.Topic...), '-')
		id = append(strconv.AppendInt(id, int64(r.Partition), 10), '-')
		m.SetID(string(strconv.AppendInt(id, r.Offset, 10)))
	}
}

// prepare makes s the shipment of m. The error is a [*driver.Error].
func (d *destination) prepare(s *shipment, m *message.Message) (err error) {
	r := &s.record
	s.identity = m.IdempotencyKey()
	if r.Topic, err = mapping.Name("topic", d.settings.Topic, m); err != nil {
		return err
	}
	if err := brokername.Topic(r.Topic); err != nil {
		return driver.TemplateError("topic", fmt.Errorf("it %w", err))
	}
	if r.Key, err = d.key(m); err != nil {
		return err
	}
	var header message.Header
	if r.Value, header, err = d.carrier.Outgoing(m); err != nil {
		return err
	}
	if m.NoBody() && !d.settings.Body.IsSet() {
		r.Value = nil
	} else if r.Value == nil { // a null value deletes its key from a compacted topic
		r.Value = []byte{}
	}
	if d.carrier.Native(m) {
		r.Timestamp = m.Sent.Time
	}
	r.Headers = recordHeaders(header)
	if s.size = size(r); s.size > int(d.settings.MaxMessageBytes) {
		tooLarge := fmt.Errorf("the record has %d bytes, and max_message_bytes is %d", s.size, d.settings.MaxMessageBytes)
		return driver.Fail(driver.Permanent, tooLarge, "kafka:"+kerr.MessageTooLarge.Message)
	}
	return nil
}

// key is the template's, of which an empty one is none, or else the one that m came with.
func (d *destination) key(m *message.Message) ([]byte, error) {
	if !d.settings.Key.IsSet() && m.Sent != nil {
		return m.Sent.Key, nil
	}
	key, err := mapping.Key("key", d.settings.Key, m)
	return mapping.KeyBytes(key), err
}

func recordHeaders(header message.Header) []kgo.RecordHeader {
	size := 0
	for _, f := range header {
		size += len(f.Value)
	}
	values, headers := make([]byte, 0, size), make([]kgo.RecordHeader, len(header))
	for i, f := range header {
		headers[i].Key = f.Spelling()
		if mapping.WireType(f) != message.TypeNull {
			values = append(values, f.Value...)
			headers[i].Value = values[len(values)-len(f.Value):]
		}
	}
	return headers
}

// size returns at least the bytes of r's key, value and headers as they are written.
func size(r *kgo.Record) int {
	const lengthBytes = 5
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value) + 2*lengthBytes
	}
	return n
}
