package jq

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Format is format, for a name that is computed.
func (r *Run) Format(v, name value.Value) (value.Value, error) {
	if !isString(name) {
		return r.misuse("format", name)
	}
	switch name.Text() {
	case "text":
		return r.ToString(v), nil
	case "json":
		return r.ToJSON(v), nil
	case "html":
		return r.HTML(v), nil
	case "uri":
		return r.URI(v), nil
	case "urid":
		return r.DecodeURI(v)
	case "csv":
		return r.CSV(v)
	case "tsv":
		return r.TSV(v)
	case "sh":
		return r.Shell(v)
	case "base64":
		return r.Base64(v), nil
	case "base64d":
		return r.DecodeBase64(v)
	}
	return value.Null, fail("format not defined: @", name.Text())
}

// escape appends s, with each byte of special replaced by its counterpart.
func (r *Run) escape(dst []byte, s, special string, replacements ...string) []byte {
	r.build(len(s), 1)
	for {
		i := strings.IndexAny(s, special)
		if i < 0 {
			return append(dst, s...)
		}
		replacement := replacements[strings.IndexByte(special, s[i])]
		r.build(len(replacement), 1)
		dst, s = append(append(dst, s[:i]...), replacement...), s[i+1:]
	}
}

// HTML is @html.
func (r *Run) HTML(v value.Value) value.Value {
	return value.String(value.View(r.escape(nil, r.text(v), `<>&'"`, "&lt;", "&gt;", "&amp;", "&apos;", "&quot;")))
}

// URI is @uri.
func (r *Run) URI(v value.Value) value.Value {
	const hex = "0123456789ABCDEF"
	s := r.text(v)
	r.build(len(s), 3)
	text := make([]byte, 0, len(s))
	for _, c := range []byte(s) {
		if c|0x20-'a' < 26 || c-'0' < 10 || c == '-' || c == '_' || c == '.' || c == '~' {
			text = append(text, c)
		} else {
			text = append(text, '%', hex[c>>4], hex[c&15])
		}
	}
	return value.String(value.View(text))
}

// DecodeURI is @urid. It does without net/url, which every relay would then link.
func (r *Run) DecodeURI(v value.Value) (value.Value, error) {
	var text []byte
	for s := r.text(v); ; {
		plain, rest, found := strings.Cut(s, "%")
		text = append(text, plain...)
		if !found {
			return r.newString(value.View(text)), nil
		}
		code := rest[:min(2, len(rest))]
		c, err := strconv.ParseUint(code, 16, 8)
		if err != nil || len(code) < 2 {
			code = strings.ReplaceAll(code, "+", "%2B") // as gojq shows it
			return r.refusal("invalid URL escape "+strconv.Quote("%"+code[:min(2, len(code))]), "@urid", v)
		}
		text, s = append(text, byte(c)), rest[2:]
	}
}

// CSV is @csv.
func (r *Run) CSV(v value.Value) (value.Value, error) {
	return r.row("@csv", v, ',', "", func(dst []byte, s string) []byte {
		return append(r.escape(append(dst, '"'), s, "\"\x00", `""`, `\0`), '"')
	})
}

// TSV is @tsv.
func (r *Run) TSV(v value.Value) (value.Value, error) {
	return r.row("@tsv", v, '\t', "", func(dst []byte, s string) []byte {
		return r.escape(dst, s, "\t\r\n\\\x00", `\t`, `\r`, `\n`, `\\`, `\0`)
	})
}

// Shell is @sh.
func (r *Run) Shell(v value.Value) (value.Value, error) {
	if !isArray(v) {
		v = r.Array(v)
	}
	return r.row("@sh", v, ' ', "null", func(dst []byte, s string) []byte {
		return append(r.escape(append(dst, '\''), s, "'\x00", `'\''`, `\0`), '\'')
	})
}

func (r *Run) row(name string, v value.Value, separator byte, null string, quote func([]byte, string) []byte) (value.Value, error) {
	if !isArray(v) {
		return r.misuse(name, v)
	}
	var text []byte
	for i, item := range r.items(v) {
		r.Step()
		if i > 0 {
			text = append(text, separator)
		}
		switch {
		case isIterable(item):
			return value.Null, fail(name, " cannot format an array including: ", r.describe(item))
		case isString(item):
			text = quote(text, item.Text())
		case isNull(item) || r.IsNaN(item):
			text = append(text, null...)
		default:
			text = r.ToJSON(item).AppendText(text)
		}
	}
	return value.String(value.View(text)), nil
}

// Base64 is @base64.
func (r *Run) Base64(v value.Value) value.Value {
	return r.newString(base64.StdEncoding.EncodeToString([]byte(r.text(v))))
}

// DecodeBase64 is @base64d.
func (r *Run) DecodeBase64(v value.Value) (value.Value, error) {
	unpadded, _, _ := strings.Cut(r.text(v), "=")
	decoded, err := base64.RawStdEncoding.DecodeString(unpadded)
	if err != nil {
		return r.refusal(err.Error(), "@base64d", v)
	}
	return r.newString(value.View(decoded)), nil
}
