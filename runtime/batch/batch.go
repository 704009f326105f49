// Package batch makes one body of many, for a protocol that has no batches of its own.
package batch

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Pack joins msgs in a format, as the key batch.format names it. It leaves out
// msgs[i] if it sets errs[i], and returns nil if it leaves out all.
func Pack(format string, msgs []*message.Message, errs []error) *message.Message {
	join, contentType := lines, driver.TypeNDJSON
	if format == "json_array" {
		join, contentType = array, message.TypeJSON
	}
	body := join(msgs, errs)
	var packed []*message.Message
	for i, m := range msgs {
		if errs[i] == nil {
			packed = append(packed, m)
		}
	}
	if packed == nil {
		return nil
	}
	first, m := packed[0], message.New(body)
	m.Source, m.Protocol, m.Subject = first.Source, "batch", first.Subject
	m.SetULID(identify(packed))
	m.SetContentType(contentType)
	m.SetAttribute("batch.size", value.Int(int64(len(packed))))
	m.SetAttribute("batch.first_id", value.String(first.ID()))
	if shadow, _ := first.Attributes.Get("shadow"); shadow.Bool() {
		m.SetAttribute("shadow", shadow)
		m.SetHeader(send.ShadowHeader, "true")
	}
	return m
}

// identify returns the same bits for the same deliveries, so that a receiver can drop a batch that comes again.
func identify(msgs []*message.Message) (high, low uint64) {
	var keys []byte
	for _, m := range msgs {
		key := m.IdempotencyKey()
		keys = append(binary.AppendUvarint(keys, uint64(len(key))), key...)
	}
	sum := sha256.Sum256(keys)
	return binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])
}

// lines gives each body exactly one line.
func lines(msgs []*message.Message, errs []error) (out []byte) {
	for i, m := range msgs {
		out, errs[i] = driver.AppendLine(out, m.BodyText())
	}
	return out
}

func array(msgs []*message.Message, errs []error) []byte {
	out := []byte{'['}
	for i, m := range msgs {
		if text, isJSON := driver.BodyJSON(m.BodyText()); isJSON {
			out = append(out, text...)
		} else if out, errs[i] = driver.AppendQuoted(out, m.BodyText()); errs[i] != nil {
			continue
		}
		out = append(out, ',')
	}
	return value.Close(out, ']')
}
