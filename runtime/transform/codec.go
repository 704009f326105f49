package transform

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errNotJSON = errors.New("the body is not JSON")

// JSON rewrites the body as compact JSON with sorted keys. An empty body becomes null.
func JSON() Step {
	return rewrite("codec json", message.TypeJSON, func(dst []byte, m *message.Message) ([]byte, error) {
		doc := m.JSON(nil)
		if !doc.Valid() && len(m.Body()) > 0 {
			return dst, errNotJSON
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

// FormToJSON turns a URL-encoded form into an object of strings, with an array
// for a name that repeats.
func FormToJSON() Step {
	return rewrite("codec form_to_json", message.TypeJSON, func(dst []byte, m *message.Message) ([]byte, error) {
		form, err := url.ParseQuery(m.BodyText())
		if err != nil {
			return dst, secret.NewDetailed("the body is not a URL-encoded form", err.Error())
		}
		members := make([]value.Member, 0, len(form))
		for name, texts := range form {
			members = append(members, value.Member{Key: name, Value: formValue(texts)})
		}
		return value.Append(dst, value.Object(members))
	})
}

func formValue(texts []string) value.Value {
	if len(texts) == 1 {
		return value.String(texts[0])
	}
	items := make([]value.Value, len(texts))
	for i, text := range texts {
		items[i] = value.String(text)
	}
	return value.Array(items)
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
