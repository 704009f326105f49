package kafka

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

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
		header[i] = message.Field{Name: message.CanonicalName(h.Key), Value: string(h.Value)}
	}
	m := mapping.Incoming(bytes.Clone(r.Value), r.Topic, header, "",
		mapping.Text("kafka.topic", r.Topic), mapping.Int("kafka.partition", int64(r.Partition)), mapping.Int("kafka.offset", r.Offset),
		mapping.Text("kafka.key", string(r.Key)), times.attribute(r.Timestamp), mapping.Text("ordering_key", partition))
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

// outgoing fills r in for m.
func (d *destination) outgoing(r *kgo.Record, m *message.Message) (err error) {
	if r.Topic, err = mapping.Name("topic", d.settings.Topic, m); err != nil {
		return err
	}
	if err := brokername.Topic(r.Topic); err != nil {
		return driver.TemplateError("topic", fmt.Errorf("%.80q %w", r.Topic, err))
	}
	if r.Key, err = d.settings.Key.Append(nil, m); err != nil {
		return driver.TemplateError("key", err)
	} else if len(r.Key) == 0 {
		r.Key = nil
	}
	var header message.Header
	if r.Value, header, err = mapping.Outgoing(m, &d.settings.Payload); err != nil {
		return err
	}
	if r.Value == nil && m.Protocol != "kafka" { // a null value deletes its key from a compacted topic
		r.Value = []byte{}
	}
	size := 0
	for _, f := range header {
		size += len(f.Value)
	}
	values := make([]byte, 0, size)
	r.Headers = make([]kgo.RecordHeader, len(header))
	for i, f := range header {
		values = append(values, f.Value...)
		r.Headers[i] = kgo.RecordHeader{Key: d.spellings.Of(f.Name), Value: values[len(values)-len(f.Value):]}
	}
	return nil
}
