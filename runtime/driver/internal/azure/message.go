package azure

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Letter is a message that is ready to send. It refers to that message, and its texts are valid UTF-8.
type Letter struct {
	ID, Subject, ContentType string
	// Key is its session or partition key. Letters share a batch only if they share that.
	Key        string
	Body       []byte
	Properties map[string]any
}

// A Form is the keys of a destination that shape its letters.
type Form struct {
	Payload *settings.Payload
	// Key renders [Letter.Key], and KeyName is what the spec calls it.
	Key     settings.Template
	KeyName string
}

func (f *Form) fill(m *message.Message, spellings mapping.Spellings) (*Letter, error) {
	key, err := f.Key.Render(m)
	if err != nil {
		return nil, driver.TemplateError(f.KeyName, err)
	}
	body, header, err := mapping.Outgoing(m, f.Payload)
	if err != nil {
		return nil, err
	}
	l := &Letter{ID: Text(m.ID()), Subject: Text(m.Subject), Key: Text(key), Body: body, Properties: make(map[string]any, len(header))}
	for _, field := range header {
		name, text := Text(spellings.Of(field.Name)), Text(field.Value)
		if field.Name == "Content-Type" {
			l.ContentType = text
		} else if earlier, ok := l.Properties[name].(string); ok {
			l.Properties[name] = earlier + ", " + text
		} else {
			l.Properties[name] = text
		}
	}
	return l, nil
}

// Token returns id, or its SHA-256 if it has more than so many characters.
func Token(id string, characters int) string {
	if utf8.RuneCountInString(id) > characters {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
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
		header = append(header, message.Field{Name: message.CanonicalName(name), Value: Text(v)})
	}
	slices.SortStableFunc(header, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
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
		if utf8.ValidString(v) {
			return v
		}
		return base64.StdEncoding.EncodeToString([]byte(v))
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
