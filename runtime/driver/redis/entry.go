package redis

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An entry is one of a stream. Its fields keep their order, which the client's own type would lose.
type entry struct {
	id         string
	fields     message.Header
	deliveries int64
}

// parseEntries reads the reply to XCLAIM, or one stream of that to XREADGROUP. It skips deleted entries.
func parseEntries(reply any) (entries []entry) {
	items, _ := reply.([]any)
	for _, item := range items {
		pair, _ := item.([]any)
		if len(pair) < 2 || pair[1] == nil {
			continue
		}
		e := entry{deliveries: 1}
		e.id, _ = pair[0].(string)
		for texts, _ := pair[1].([]any); len(texts) >= 2; texts = texts[2:] {
			name, _ := texts[0].(string)
			text, _ := texts[1].(string)
			e.fields = append(e.fields, message.Field{Name: name, Value: text})
		}
		entries = append(entries, e)
	}
	return entries
}

func (e *entry) message(keys *settings.RedisInput) *message.Message {
	id, subject, contentType := keys.Stream+"-"+e.id, keys.Stream, "application/json"
	var header message.Header
	var body []byte
	if text, ours := e.fields.Lookup("body"); ours {
		body, contentType = []byte(text), e.fields.Get("content_type")
		id, subject = cmp.Or(e.fields.Get("id"), id), cmp.Or(e.fields.Get("subject"), subject)
		for _, f := range e.fields {
			if name, ok := strings.CutPrefix(f.Name, "h:"); ok && name != "" {
				header = append(header, message.Field{Name: message.CanonicalName(name), Value: f.Value})
			}
		}
	} else {
		body = e.object()
	}
	m := mapping.Incoming(body, subject, header, keys.Stream,
		mapping.Text("redis.stream", keys.Stream), mapping.Text("redis.entry_id", e.id), mapping.Text("redis.group", keys.Group),
		mapping.Text("redis.consumer", keys.Consumer), mapping.Int("redis.deliveries", e.deliveries))
	if m.SetID(id); contentType != "" {
		m.SetContentType(contentType)
	}
	return m
}

// object returns the fields as a JSON object of strings.
func (e *entry) object() []byte {
	object := make(map[string]string, len(e.fields))
	for _, f := range e.fields {
		object[f.Name] = f.Value
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // strings cannot fail
	return bytes.TrimSpace(text.Bytes())
}

// appendFields appends the names and values of the entry for m.
func appendFields(args []any, m *message.Message, body []byte, header message.Header) []any {
	args = append(args, "id", m.ID(), "body", body, "content_type", header.Get("Content-Type"), "subject", m.Subject)
	joined := make(map[string]string, len(header))
	for _, f := range header {
		if earlier, ok := joined[f.Name]; ok {
			joined[f.Name] = earlier + ", " + f.Value
		} else if f.Name != "Content-Type" {
			joined[f.Name] = f.Value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(joined)) {
		args = append(args, "h:"+name, joined[name])
	}
	return args
}
