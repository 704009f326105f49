package jq

import (
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// MessageFields returns the fields of $msg, in order.
func MessageFields() []string {
	return []string{"attributes", "bodyText", "contentType", "headers", "id", "json", "protocol", "query", "receivedAt", "source", "subject"}
}

// Message returns $msg with some of its fields, which are in order.
func Message(m *message.Message, fields ...string) value.Value {
	members := make([]value.Member, len(fields))
	for i, field := range fields {
		members[i] = value.Member{Key: field, Value: messageField(m, field)}
	}
	return value.Object(members)
}

func messageField(m *message.Message, field string) value.Value {
	switch field {
	case "attributes":
		return m.Attributes.Value()
	case "bodyText":
		return value.String(m.BodyText())
	case "contentType":
		return value.String(m.ContentType())
	case "headers":
		return m.Header.Value()
	case "id":
		return value.String(m.ID())
	case "json":
		return m.JSON(nil).Root()
	case "protocol":
		return value.String(m.Protocol)
	case "query":
		return message.Query(m)
	case "receivedAt":
		return value.String(m.ReceivedAt.Format(time.RFC3339Nano))
	case "source":
		return value.String(m.Source)
	}
	return value.String(m.Subject)
}
