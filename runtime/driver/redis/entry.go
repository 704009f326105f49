package redis

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The wire types of an entry's fields. An entry's layout is its [message.Sent]
// properties: the name of each field in order, with one of these types if the
// value is kept elsewhere. Buffers and dead letters store them.
const (
	// inBody marks the body, and inObject a member of the object that is the body.
	inBody   = "redis:body"
	inObject = "redis:member"
	// inObject64 marks a member that is the base64 of the value.
	inObject64 = "redis:member64"
	// inHeader marks a header.
	inHeader = "redis:header"
)

// headerPrefix starts the name of a field that the relay wrote for a header.
const headerPrefix = "h:"

// An entry is one of a stream. Its fields keep their order, which the client's own type would lose.
type entry struct {
	id         string
	fields     message.Header // with their names as they are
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

// isRelayed reports whether fields start as those do that a relay writes. Only then is id known to be unique.
func isRelayed(fields message.Header) bool {
	return len(fields) >= 4 && fields[0].Name == "id" && fields[1].Name == "body" && fields[2].Name == "content_type" && fields[3].Name == "subject"
}

func (e *entry) message(keys *settings.RedisInput) *message.Message {
	subject, contentType := keys.Stream, message.TypeJSON
	var body []byte
	var header, layout message.Header
	if text, ok := e.fields.Lookup("body"); ok {
		body, contentType, subject = []byte(text), e.fields.Get("content_type"), cmp.Or(e.fields.Get("subject"), subject)
		header, layout = e.besideBody()
	} else {
		body, header, layout = e.object()
	}
	m := mapping.Incoming(body, subject, header, keys.Stream,
		mapping.Text("redis.stream", keys.Stream), mapping.Text("redis.entry_id", e.id), mapping.Text("redis.group", keys.Group),
		mapping.Text("redis.consumer", keys.Consumer), mapping.Int("redis.deliveries", e.deliveries))
	m.Sent = &message.Sent{Properties: layout}
	if contentType != "" {
		m.SetContentType(contentType)
	}
	switch {
	case mapping.AdoptKey(m):
	case isRelayed(e.fields) && e.fields[0].Value != "":
		m.SetID(e.fields[0].Value)
	default:
		m.SetID(keys.Stream + "-" + e.id)
	}
	return m
}

// The wires of a layout's fields.
var (
	bodyWire     = &message.Wire{Type: inBody}
	objectWire   = &message.Wire{Type: inObject}
	object64Wire = &message.Wire{Type: inObject64}
	headerWire   = &message.Wire{Type: inHeader}
)

// headerName returns the spelling of the header that a field is.
func headerName(field string) string { return cmp.Or(strings.TrimPrefix(field, headerPrefix), field) }

// besideBody takes an entry that has a body apart. A field with no other meaning is a header.
func (e *entry) besideBody() (header, layout message.Header) {
	bodyAt := slices.IndexFunc(e.fields, func(f message.Field) bool { return f.Name == "body" })
	relayed := isRelayed(e.fields)
	layout = make(message.Header, len(e.fields))
	for i, f := range e.fields {
		switch {
		case i == bodyAt:
			layout[i] = message.Field{Name: f.Name, Wire: bodyWire}
		case f.Name == "content_type" || f.Name == "subject" || relayed && i == 0:
			layout[i] = f
		default:
			layout[i] = message.Field{Name: f.Name, Wire: headerWire}
			header = append(header, message.NewField(headerName(f.Name), f.Value))
		}
	}
	return header, layout
}

// object takes an entry with no body apart. Its fields become a JSON object of strings, with base64 for what is not UTF-8.
func (e *entry) object() (body []byte, header, layout message.Header) {
	object := make(map[string]string, len(e.fields))
	layout = make(message.Header, len(e.fields))
	for i, f := range slices.Backward(e.fields) {
		name := mapping.Text64(f.Name)
		layout[i] = message.Field{Name: f.Name, Wire: objectWire}
		if _, shadowed := object[name]; shadowed || strings.HasPrefix(f.Name, headerPrefix) {
			layout[i].Wire = headerWire
			header = append(header, message.NewField(headerName(f.Name), f.Value))
			continue
		}
		if object[name] = mapping.Text64(f.Value); object[name] != f.Value {
			layout[i].Wire = object64Wire
		}
	}
	slices.Reverse(header)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // strings cannot fail
	return bytes.TrimSpace(text.Bytes()), header, layout
}

// appendRelayed appends the names and values of the entry for a message that is no mere copy of one.
func appendRelayed(args []any, id, subject string, body []byte, header message.Header) []any {
	args = append(args, "id", id, "body", body, "content_type", header.Get("Content-Type"), "subject", subject)
	return appendHeaders(args, mapping.Fold(header.Without("Content-Type")))
}

func appendHeaders(args []any, header message.Header) []any {
	for _, f := range header {
		args = append(args, headerPrefix+f.Spelling(), f.Value)
	}
	return args
}

// appendCopy appends the fields of an entry as they came, and then the headers that are new. It takes header over.
func appendCopy(args []any, id string, body []byte, header, layout message.Header) []any {
	var object value.Value
	if _, ok := layout.Lookup("body"); !ok {
		object, _ = value.Parse(value.View(body)) // the source wrote it
	}
	for i, f := range layout {
		switch wireType := mapping.WireType(f); wireType {
		case inBody:
			args = append(args, f.Name, body)
		case inObject, inObject64:
			member, _ := object.Get(mapping.Text64(f.Name))
			data := []byte(member.Text())
			if wireType == inObject64 {
				data, _ = base64.StdEncoding.DecodeString(member.Text())
			}
			args = append(args, f.Name, data)
		case inHeader:
			name := message.CanonicalName(headerName(f.Name))
			if at := slices.IndexFunc(header, func(h message.Field) bool { return h.Name == name }); at >= 0 {
				args = append(args, f.Name, header[at].Value)
				header = slices.Delete(header, at, at+1)
			}
		default:
			if i == 0 && isRelayed(layout) {
				f.Value = id
			}
			args = append(args, f.Name, f.Value)
		}
	}
	return appendHeaders(args, header)
}
