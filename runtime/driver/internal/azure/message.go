package azure

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// typed is the wire type of a property that is no text. Its data is a message of AMQP 1.0 with that value, in base64.
const typed = "amqp1:value"

// A Letter is a message that is ready to send. It refers to that message, and its texts are valid UTF-8.
type Letter struct {
	// ID is what the service drops repeats by.
	ID, Subject, ContentType string
	// Key is its session or partition key. Letters share a batch only if they share that.
	Key        string
	Body       []byte
	Properties map[string]any
	// Sent has the other fields of a message that came from the same service, and is nil for any other.
	Sent *message.Sent
}

// A Form is the keys of a destination that shape its letters.
type Form struct {
	Payload *settings.Payload
	// Key renders [Letter.Key], and KeyName is what the spec calls it.
	Key     settings.Template
	KeyName string
	// PropertyBytes limits a property, and PropertiesBytes all of them.
	PropertyBytes, PropertiesBytes int
}

func (s *Sender) fill(m *message.Message) (*Letter, error) {
	key, err := mapping.Key(s.form.KeyName, s.form.Key, m)
	if err != nil {
		return nil, err
	}
	body, header, err := s.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	l := &Letter{ID: Text(m.IdempotencyKey()), Subject: Text(m.Subject), Key: Text(key), Body: body, Properties: make(map[string]any, len(header))}
	if s.carrier.Native(m) {
		l.Sent = m.Sent
	}
	if i := slices.IndexFunc(header, isContentType); i >= 0 {
		l.ContentType = Text(header[i].Value)
		header = slices.Delete(header, i, i+1)
	}
	header = mapping.Fold(header)
	s.carrier.Rank(m, header)
	room := s.form.PropertiesBytes
	s.carrier.Keep(m, header, func(f message.Field) bool {
		size := len(f.Name) + len(Text(f.Value))
		fits := size <= min(room, s.form.PropertyBytes)
		if fits {
			l.Properties[Text(f.Spelling())], room = Value(f), room-size
		}
		return fits
	})
	return l, nil
}

func isContentType(f message.Field) bool {
	return f.Name == "Content-Type" && mapping.WireType(f) != typed
}

// Field returns the header for a value of AMQP.
func Field(name string, v any) message.Field {
	if text, ok := v.(string); ok && utf8.ValidString(text) && message.CanonicalName(name) != "Content-Type" {
		return message.NewField(name, text)
	}
	if v == nil {
		return mapping.Typed(name, "", message.TypeNull, "")
	}
	data, err := (&amqp.Message{Value: v}).MarshalBinary()
	if err != nil {
		return message.NewField(name, Text(v))
	}
	return mapping.Typed(name, Text(v), typed, base64.StdEncoding.EncodeToString(data))
}

// Value is the reverse of Field.
func Value(f message.Field) any {
	switch mapping.WireType(f) {
	case message.TypeNull:
		return nil
	case typed:
		var holder amqp.Message
		if data, err := base64.StdEncoding.DecodeString(f.Wire.Data); err == nil && holder.UnmarshalBinary(data) == nil {
			return holder.Value
		}
	}
	return Text(f.Value)
}

// Token returns id, or its SHA-256 if it has more than so many characters.
func Token(id string, characters int) string {
	if utf8.RuneCountInString(id) > characters {
		return mapping.Hash(id)
	}
	return id
}

// Optional returns nil for an empty text.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// Header returns the application properties and the content type of a received message.
func Header(properties map[string]any, contentType *string) message.Header {
	header := make(message.Header, 0, len(properties)+1)
	if contentType != nil && *contentType != "" {
		header = append(header, message.Field{Name: "Content-Type", Value: *contentType})
	}
	for name, v := range properties {
		header = append(header, Field(name, v))
	}
	mapping.Sort(header)
	return header
}

// Body returns the body of a received message, in whichever of AMQP's three
// forms it came. The SDKs' own field is empty for all but a single data section.
func Body(data [][]byte, sequence [][]any, value any) []byte {
	if len(data) == 1 {
		return data[0]
	}
	if len(sequence) > 0 {
		value = slices.Concat(sequence...)
	}
	switch v := value.(type) {
	case nil:
		return bytes.Join(data, nil)
	case []byte:
		return v
	}
	return []byte(Text(value))
}

// Text returns a value of AMQP as text: bytes that are not UTF-8 in base64, lists and maps as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return mapping.Text64(v)
	case *string:
		if v == nil {
			return ""
		}
		return *v
	case []byte:
		return Text(string(v))
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case fmt.Stringer:
		return v.String()
	}
	if text, err := json.Marshal(v); err == nil {
		return string(text)
	}
	return fmt.Sprint(v)
}
