package kafka

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// incoming returns the message for r. It copies what it keeps, or one slow message would hold a whole fetch in memory.
func incoming(r *kgo.Record, partition string, times *clock) *message.Message {
	header := make(message.Header, len(r.Headers))
	for i, h := range r.Headers {
		if h.Value == nil {
			header[i] = mapping.Typed(h.Key, "", message.TypeNull, "")
		} else {
			header[i] = message.NewField(h.Key, string(h.Value))
		}
	}
	m := mapping.Incoming(bytes.Clone(r.Value), r.Topic, header, "",
		mapping.Text("kafka.topic", r.Topic), mapping.Int("kafka.partition", int64(r.Partition)), mapping.Int("kafka.offset", r.Offset),
		mapping.Text("kafka.key", string(r.Key)), times.attribute(r.Timestamp), mapping.Text("ordering_key", partition))
	m.Sent = &message.Sent{Key: bytes.Clone(r.Key), Time: r.Timestamp}
	if r.Value == nil {
		m.SetNoBody()
	}
	if !mapping.AdoptKey(m) {
		id := append(append(make([]byte, 0, 64), r.Topic...), '-')
		id = append(strconv.AppendInt(id, int64(r.Partition), 10), '-')
		m.SetID(string(strconv.AppendInt(id, r.Offset, 10)))
	}
	return m
}

// A clock remembers the last timestamp that it wrote, since records come many to the millisecond.
type clock struct {
	at   time.Time
	last value.Member
}

func (c *clock) attribute(at time.Time) value.Member {
	if !at.Equal(c.at) {
		c.at, c.last = at, mapping.Time("kafka.timestamp", at)
	}
	return c.last
}

// prepare returns the shipment of m. The error is a [*driver.Error].
func (d *destination) prepare(m *message.Message) (_ *shipment, err error) {
	s := &shipment{identity: m.IdempotencyKey()}
	r := &s.record
	if r.Topic, err = mapping.Name("topic", d.settings.Topic, m); err != nil {
		return nil, err
	}
	if err := brokername.Topic(r.Topic); err != nil {
		return nil, driver.TemplateError("topic", fmt.Errorf("it %w", err))
	}
	if r.Key, err = d.key(m); err != nil {
		return nil, err
	}
	var header message.Header
	if r.Value, header, err = d.carrier.Outgoing(m); err != nil {
		return nil, err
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
		return nil, driver.Fail(driver.Permanent, tooLarge, "kafka:"+kerr.MessageTooLarge.Message)
	}
	return s, nil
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
