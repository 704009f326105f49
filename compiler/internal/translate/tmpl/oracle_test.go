package tmpl

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/textproto"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// interpret runs text on text/template, adapted to where we differ on purpose:
// numbers keep their digits and compare by value, a missing value prints
// nothing, and truncate keeps whole characters.
func interpret(text string, m *message.Message) (string, error) {
	t, err := template.New("main").Funcs(oracleFuncs).Parse(text)
	if err != nil {
		return "", err
	}
	for _, defined := range t.Templates() {
		inspect(defined.Root, func(n parse.Node) {
			if action, ok := n.(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
				action.Pipe.Cmds = append(action.Pipe.Cmds, &parse.CommandNode{Args: []parse.Node{parse.NewIdentifier("str")}})
			}
		})
	}
	var body any
	decoder := json.NewDecoder(strings.NewReader(m.BodyText()))
	decoder.UseNumber()
	if decoder.Decode(&body) != nil || body == nil {
		body = map[string]any{}
	}
	var out strings.Builder
	err = t.Execute(&out, map[string]any{
		"id": m.ID(), "source": m.Source, "protocol": m.Protocol, "subject": m.Subject, "contentType": m.ContentType(),
		"headers": m.Header.Value().Any(), "attributes": m.Attributes.Value().Any(),
		"bodyText": m.BodyText(), "json": withNumbers(body), "receivedAt": m.ReceivedAt,
	})
	return out.String(), err
}

// To text/template a number of the body is a float, so that it is false when
// zero and cannot be ranged over. It finds its digits by its value.
type bodyNumber float64

var spellings = map[bodyNumber]string{}

func withNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		f, _ := v.Float64()
		spellings[bodyNumber(f)] = v.String()
		return bodyNumber(f)
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
		return v[:len(v):len(v)]
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return v
}

func (n bodyNumber) String() string               { return spellings[n] }
func (n bodyNumber) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

func exact(v any) (*big.Rat, bool) {
	switch v.(type) {
	case bodyNumber, int, int64, uint8, float64:
		return new(big.Rat).SetString(fmt.Sprint(v))
	}
	return nil, false
}

// byValue replaces two numbers with small integers in the same order, and then
// leaves the comparison to text/template.
func byValue(name string) func(a any, others ...any) (bool, error) {
	builtin := template.Must(template.New(name).Parse("{{" + name + " .a .b}}"))
	return func(a any, others ...any) (bool, error) {
		for _, b := range others {
			pair := map[string]any{"a": a, "b": b}
			x, xOK := exact(a)
			if y, yOK := exact(b); xOK && yOK {
				pair = map[string]any{"a": x.Cmp(y), "b": 0}
			}
			var out strings.Builder
			if err := builtin.Execute(&out, pair); err != nil || out.String() == "true" {
				return err == nil, err
			}
		}
		return false, nil
	}
}

func missingIsEmpty(escape func(...any) string) func(...any) string {
	return func(args ...any) string {
		for i, arg := range args {
			if arg == nil {
				args[i] = ""
			}
		}
		return escape(args...)
	}
}

var oracleFuncs = template.FuncMap{
	"eq": byValue("eq"), "ne": byValue("ne"), "lt": byValue("lt"), "le": byValue("le"), "gt": byValue("gt"), "ge": byValue("ge"),
	"html": missingIsEmpty(template.HTMLEscaper), "js": missingIsEmpty(template.JSEscaper), "urlquery": missingIsEmpty(template.URLQueryEscaper),
	"lower": strings.ToLower, "upper": strings.ToUpper, "trim": strings.TrimSpace,
	"str":       missingIsEmpty(fmt.Sprint),
	"replace":   func(from, to, s string) string { return strings.ReplaceAll(s, from, to) },
	"contains":  func(part, s string) bool { return strings.Contains(s, part) },
	"hasPrefix": func(prefix, s string) bool { return strings.HasPrefix(s, prefix) },
	"sha256":    func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) },
	"b64enc":    func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"header":    func(h map[string]any, name string) any { return h[textproto.CanonicalMIMEHeaderKey(name)] },
	"b64dec": func(s string) (string, error) {
		data, err := base64.StdEncoding.DecodeString(s)
		return string(data), err
	},
	"json": func(v any) (string, error) {
		data, err := json.Marshal(v)
		return string(data), err
	},
	"default": func(fallback, v any) any {
		if v == nil || v == "" {
			return fallback
		}
		return v
	},
	"join": func(sep string, v any) string {
		if reflect.ValueOf(v).Kind() != reflect.Slice {
			return fmt.Sprint(v)
		}
		var items []string
		for _, item := range v.([]any) {
			items = append(items, fmt.Sprint(item))
		}
		return strings.Join(items, sep)
	},
	"truncate": func(n int, s string) (string, error) {
		if n < 0 {
			return "", errors.New("negative length " + strconv.Itoa(n))
		}
		end := 0
		for end < len(s) {
			_, size := utf8.DecodeRuneInString(s[end:])
			if end+size > n {
				break
			}
			end += size
		}
		return s[:end], nil
	},
}
