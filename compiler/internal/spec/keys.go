package spec

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Key is what a field of package settings says about one key.
type Key struct {
	Name   string
	Field  reflect.StructField // its Index is from the outermost struct
	Holder reflect.Type        // the struct that declares it

	Required, Fixed, Wired bool
	Enum                   []string
	Min, Max               float64
	// Default is the tag "default".
	Default string
	// Is is the first word of the tag "is", and Schemes the rest.
	Is      string
	Schemes []string
}

var keyCache sync.Map // reflect.Type → []Key

// Keys returns the keys of a settings struct, with those of the structs that it embeds.
func Keys(t reflect.Type) []Key {
	if keys, ok := keyCache.Load(t); ok {
		return keys.([]Key)
	}
	var keys []Key
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous || f.Tag.Get("key") == "" {
			continue
		}
		k := KeyOf(f)
		k.Holder = t
		if len(f.Index) > 1 {
			k.Holder = t.FieldByIndex(f.Index[:len(f.Index)-1]).Type
		}
		keys = append(keys, k)
	}
	keyCache.Store(t, keys)
	return keys
}

// KeyOf reads the tags of a field.
func KeyOf(f reflect.StructField) Key {
	options := strings.Split(f.Tag.Get("key"), ",")
	k := Key{
		Name: options[0], Field: f, Enum: strings.Fields(f.Tag.Get("enum")), Default: f.Tag.Get("default"), Max: math.MaxInt32,
		Required: slices.Contains(options[1:], "required"),
		Fixed:    slices.Contains(options[1:], "fixed"),
		Wired:    slices.Contains(options[1:], "wired"),
	}
	k.Min, _ = strconv.ParseFloat(f.Tag.Get("min"), 64)
	if limit, err := strconv.ParseFloat(f.Tag.Get("max"), 64); err == nil {
		k.Max = limit
	}
	if is := strings.Fields(f.Tag.Get("is")); len(is) > 0 {
		k.Is, k.Schemes = is[0], is[1:]
	}
	return k
}

// MayBeFile reports whether the key's text may be kept in a file of its own: it is a jq program, or the template of a body.
func (k Key) MayBeFile() bool {
	return k.Field.Type == reflect.TypeFor[settings.JQ]() || k.Field.Type == reflect.TypeFor[settings.Template]() && k.Is == "body"
}

// IsMap reports whether t is a settings.Map.
func IsMap(t reflect.Type) bool { return strings.HasPrefix(t.Name(), "Map[") }

// RefusedElsewhere lists the keys that are an error on a type that lacks them:
// without its effect, a message would be less protected, be another, or go elsewhere.
// Any other key of another type only tunes it, and draws a warning.
var RefusedElsewhere = []string{
	"ack", "after", "auth", "body", "brokers", "bucket", "channel", "compression", "consumer", "content_type", "cron", "durable", "event", "exchange", "failover_urls",
	"fault", "follow", "format", "frame", "from", "group", "group_id", "headers", "health_check", "hedge", "key", "listen", "members",
	"method", "multiline", "oauth2", "password", "path", "prefix", "queue", "respond", "retry", "routing_key", "sasl", "sign", "split", "strategy", "stream",
	"subject", "subscription", "timezone", "tls", "to", "token", "topic", "topics", "url", "username",
}
