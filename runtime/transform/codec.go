package transform

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errNotJSON = errors.New("the body is not JSON")

// JSON rewrites the body as compact JSON with sorted keys. An empty body becomes null.
func JSON() Step {
	return rewrite("codec json", message.TypeJSON, func(dst []byte, m *message.Message) ([]byte, error) {
		doc := m.JSON(nil)
		if !doc.Valid() && len(m.Body()) > 0 {
			return dst, doc.Fault(errNotJSON)
		}
		return value.Append(dst, doc.Root())
	})
}

// Text labels the body as plain text.
func Text() Step { return ContentType(message.TypeText) }

// Base64Encode writes the body in standard, padded base64.
func Base64Encode() Step {
	return rewrite("codec base64_encode", message.TypeText, func(dst []byte, m *message.Message) ([]byte, error) {
		return base64.StdEncoding.AppendEncode(dst, m.Body()), nil
	})
}

// Base64Decode decodes a body of standard, padded base64, ignoring space around it.
func Base64Decode() Step {
	return rewrite("codec base64_decode", message.TypeBinary, func(dst []byte, m *message.Message) ([]byte, error) {
		return base64.StdEncoding.AppendDecode(dst, bytes.TrimSpace(m.Body()))
	})
}

// FormToJSON makes the body the JSON that convert gives, which is in a package of its own for the size of its parser.
func FormToJSON(convert message.Render) Step {
	return rewrite("codec form_to_json", message.TypeJSON, convert)
}

// CloudEvents wraps the message in a structured CloudEvents 1.0 envelope.
func CloudEvents() Step {
	return rewrite("codec cloudevents", "application/cloudevents+json", appendCloudEvent)
}

func appendCloudEvent(dst []byte, m *message.Message) (_ []byte, err error) {
	if doc := m.JSON(nil); !doc.Valid() {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `{"data_base64":"`...), m.Body()), '"')
	} else if dst, err = value.Append(append(dst, `{"data":`...), doc.Root()); err != nil {
		return dst, err
	}
	dst = value.AppendString(append(dst, `,"datacontenttype":`...), cmp.Or(m.ContentType(), message.TypeBinary))
	dst = value.AppendString(append(dst, `,"id":`...), m.ID())
	dst = value.AppendString(append(dst, `,"source":`...), m.Source)
	dst = m.ReceivedAt.AppendFormat(append(dst, `,"specversion":"1.0","time":"`...), time.RFC3339Nano)
	dst = value.AppendString(append(dst, `","type":`...), cmp.Or(m.Subject, "hikyaku.message"))
	return append(dst, '}'), nil
}
