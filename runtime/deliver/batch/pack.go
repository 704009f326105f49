package batch

import (
	"bytes"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func newPacker(asArray bool) delivery.Packer {
	id := message.New(nil).ID()
	return func(msgs []*message.Message) *message.Message {
		join, contentType := lines, "application/x-ndjson"
		if asArray {
			join, contentType = array, message.TypeJSON
		}
		first, m := msgs[0], message.New(join(msgs))
		m.Source, m.Protocol, m.Subject = first.Source, "batch", first.Subject
		m.SetID(id)
		m.SetContentType(contentType)
		m.SetAttribute("batch.size", value.Int(int64(len(msgs))))
		m.SetAttribute("batch.first_id", value.String(first.ID()))
		if shadow, _ := first.Attributes.Get("shadow"); shadow.Bool() {
			m.SetAttribute("shadow", shadow)
			m.SetHeader(delivery.ShadowHeader, "true")
		}
		return m
	}
}

// lines gives each body exactly one line.
func lines(msgs []*message.Message) (out []byte) {
	for _, m := range msgs {
		switch text := strings.TrimRight(m.BodyText(), "\r\n"); {
		case !strings.ContainsAny(text, "\r\n"):
			out = append(out, text...)
		case m.JSON(nil).Valid():
			out = value.AppendCompact(out, text)
		default:
			out = value.AppendString(out, text)
		}
		out = append(out, '\n')
	}
	return out
}

func array(msgs []*message.Message) []byte {
	out := []byte{'['}
	for _, m := range msgs {
		if m.JSON(nil).Valid() {
			out = append(out, bytes.TrimPrefix(m.Body(), []byte("\ufeff"))...)
		} else {
			out = value.AppendString(out, m.BodyText())
		}
		out = append(out, ',')
	}
	return value.Close(out, ']')
}
