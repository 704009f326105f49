package amqp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A field's wire type is typePrefix and a kind, such as "amqp:int32". Each item of an array is a field, with itemPrefix.
const (
	typePrefix = "amqp:"
	itemPrefix = "amqp:[]"
)

// appendFields appends what an entry of a table is to a message.
func appendFields(header message.Header, name string, v any) message.Header {
	items, isArray := v.([]any)
	if isArray && len(items) > 0 {
		for _, item := range items {
			header = append(header, typedField(name, itemPrefix, item))
		}
		return header
	}
	if text, ok := v.(string); ok && utf8.ValidString(text) && !isProperty(message.CanonicalName(name)) {
		return append(header, message.NewField(name, text))
	}
	if v == nil {
		return append(header, mapping.Typed(name, "", message.TypeNull, ""))
	}
	return append(header, typedField(name, typePrefix, v))
}

func typedField(name, prefix string, v any) message.Field {
	text, e := fieldText(v), encode(v)
	if e.Data == text {
		e.Data = ""
	}
	return mapping.Typed(name, text, prefix+e.Kind, e.Data)
}

// fieldValue returns the value for a table, and whether it is an item of an array.
func fieldValue(f message.Field) (v any, isItem bool) {
	wireType := mapping.WireType(f)
	if wireType == message.TypeNull {
		return nil, false
	}
	kind, typed := strings.CutPrefix(wireType, typePrefix)
	if !typed {
		return f.Value, false
	}
	kind, isItem = strings.CutPrefix(kind, "[]")
	v, err := encoded{kind, cmp.Or(f.Wire.Data, f.Value)}.decode()
	if err != nil { // as in a dead letter that was edited
		return f.Value, isItem
	}
	return v, isItem
}

// fieldText returns a value of a table as expressions see it.
func fieldText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return mapping.Text64(v)
	case []byte:
		return mapping.Text64(string(v))
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case amqp091.Decimal:
		return strconv.FormatFloat(float64(v.Value)/math.Pow10(int(v.Scale)), 'f', int(v.Scale), 64)
	case amqp091.Table, []any:
		if text, err := json.Marshal(v); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(v)
}

// An encoded is a value of a table, as text that is valid UTF-8. Buffers and dead letters store it, so it must not change.
type encoded struct {
	Kind string `json:"kind"`
	Data string `json:"data"`
}

func encode(v any) encoded {
	switch v := v.(type) {
	case nil:
		return encoded{Kind: "null"}
	case string:
		if utf8.ValidString(v) {
			return encoded{"string", v}
		}
		return encoded{"string64", mapping.Text64(v)}
	case []byte:
		return encoded{"bytes", base64.StdEncoding.EncodeToString(v)}
	case time.Time:
		return encoded{"timestamp", strconv.FormatInt(v.Unix(), 10)}
	case amqp091.Decimal:
		return encoded{"decimal", fmt.Sprint(v.Value, v.Scale)}
	case []any:
		items := make([]encoded, len(v))
		for i, item := range v {
			items[i] = encode(item)
		}
		text, _ := json.Marshal(items) // strings cannot fail
		return encoded{"array", string(text)}
	case amqp091.Table:
		entries := make(map[string]encoded, len(v))
		for name, entry := range v {
			entries[name] = encode(entry)
		}
		text, _ := json.Marshal(entries)
		return encoded{"table", string(text)}
	}
	return encoded{fmt.Sprintf("%T", v), fmt.Sprint(v)}
}

var scanners = map[string]func(string) (any, error){
	"bool": scan[bool], "int8": scan[int8], "uint8": scan[uint8], "int16": scan[int16], "uint16": scan[uint16],
	"int32": scan[int32], "uint32": scan[uint32], "int64": scan[int64], "float32": scan[float32], "float64": scan[float64],
}

func scan[T any](text string) (any, error) {
	var v T
	_, err := fmt.Sscan(text, &v)
	return v, err
}

func (e encoded) decode() (any, error) {
	switch e.Kind {
	case "null":
		return nil, nil
	case "string64":
		data, err := base64.StdEncoding.DecodeString(e.Data)
		return string(data), err
	case "bytes":
		return base64.StdEncoding.DecodeString(e.Data)
	case "timestamp":
		seconds, err := strconv.ParseInt(e.Data, 10, 64)
		return time.Unix(seconds, 0), err
	case "decimal":
		var d amqp091.Decimal
		_, err := fmt.Sscan(e.Data, &d.Value, &d.Scale)
		return d, err
	case "array":
		return decodeArray(e.Data)
	case "table":
		return decodeTable(e.Data)
	}
	if scan := scanners[e.Kind]; scan != nil {
		return scan(e.Data)
	}
	return e.Data, nil
}

func decodeArray(text string) (_ []any, err error) {
	var items []encoded
	if err := json.Unmarshal([]byte(text), &items); err != nil {
		return nil, err
	}
	array := make([]any, len(items))
	for i, item := range items {
		if array[i], err = item.decode(); err != nil {
			return nil, err
		}
	}
	return array, nil
}

func decodeTable(text string) (_ amqp091.Table, err error) {
	var entries map[string]encoded
	if err := json.Unmarshal([]byte(text), &entries); err != nil {
		return nil, err
	}
	table := make(amqp091.Table, len(entries))
	for name, entry := range entries {
		if table[name], err = entry.decode(); err != nil {
			return nil, err
		}
	}
	return table, nil
}
