package parse

import (
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errAccessLog = errors.New("the body is no line of an access log in the common or combined format")

// AccessLog parses the common and combined formats of Apache and nginx. It leaves out a field that is a dash.
func AccessLog(typed []Field) Parser {
	types := TypesOf(typed)
	return func(dst []byte, text string) ([]byte, error) {
		client, text, _ := strings.Cut(text, " ")
		ident, text, _ := strings.Cut(text, " ")
		// A caller chooses the user's name, which may hold anything but a bare quote.
		head, text, _ := strings.Cut(text, `] "`)
		bracket := strings.LastIndex(head, " [")
		if bracket < 0 {
			return dst, errAccessLog
		}
		when, err := time.Parse("02/Jan/2006:15:04:05 -0700", head[bracket+2:])
		request, text, closed := cutQuoted(text)
		text, spaced := strings.CutPrefix(text, " ")
		if err != nil || !closed || !spaced {
			return dst, errAccessLog
		}
		status, text, _ := strings.Cut(text, " ")
		size, text, _ := strings.Cut(text, " ")
		if size == "" {
			return dst, errAccessLog
		}

		o := object{out: append(dst, '{'), types: types}
		o.add("client", client, String)
		o.add("ident", ident, String)
		o.add("user", unescape(head[:bracket]), String)
		o.out = append(when.AppendFormat(append(o.out, `"time":"`...), time.RFC3339), `",`...)
		method, target, _ := strings.Cut(request, " ")
		if space := strings.LastIndexByte(target, ' '); space > 0 && strings.HasPrefix(target[space+1:], "HTTP/") {
			o.add("method", method, String)
			o.add("path", target[:space], String)
			o.add("protocol", target[space+1:], String)
		} else {
			o.add("request", request, String)
		}
		o.add("status", status, Number)
		o.add("bytes", size, Number)
		for _, name := range [...]string{"referrer", "user_agent"} {
			if !strings.HasPrefix(text, `"`) {
				break
			}
			field, rest, closed := cutQuoted(text[1:])
			if !closed {
				return dst, errAccessLog
			}
			o.add(name, field, String)
			text = strings.TrimPrefix(rest, " ")
		}
		o.add("extra", text, String)
		return value.Close(o.out, '}'), o.err
	}
}

// An object is being written. It keeps its first error.
type object struct {
	out   []byte
	types Types
	err   error
}

// add takes a name that needs no escaping.
func (o *object) add(name, text string, t Type) {
	if text == "" || text == "-" || o.err != nil {
		return
	}
	if t == String {
		t = o.types[name]
	}
	o.out = append(append(append(o.out, '"'), name...), `":`...)
	o.out, o.err = appendValue(o.out, name, text, t)
}

// cutQuoted cuts text at the first quote that is not escaped.
func cutQuoted(text string) (field, rest string, closed bool) {
	field, rest, closed = strings.Cut(text, `"`)
	if !strings.Contains(field, `\`) {
		return field, rest, closed
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return unescape(text[:i]), text[i+1:], true
		}
	}
	return "", "", false
}

// unescape undoes the servers' escapes of quotes, backslashes and bytes.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for text != "" {
		if strings.HasPrefix(text, `\"`) || strings.HasPrefix(text, `\\`) {
			text = text[1:]
		} else if strings.HasPrefix(text, `\x`) && len(text) >= 4 {
			if decoded, err := hex.AppendDecode(out, []byte(text[2:4])); err == nil {
				out, text = decoded, text[4:]
				continue
			}
		}
		out, text = append(out, text[0]), text[1:]
	}
	return value.View(out)
}
