// Package syslog parses the messages of RFC 5424 and RFC 3164, and the lines that syslog daemons write to files.
package syslog

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/leodido/go-syslog/v4"
	"github.com/leodido/go-syslog/v4/rfc3164"
	"github.com/leodido/go-syslog/v4/rfc5424"

	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errSyslog = errors.New("the body is no syslog message of RFC 5424 or RFC 3164")

// Parser returns the parser. It leaves out the fields that a message lacks.
func Parser(typed []parse.Field) parse.Parser {
	types := parse.TypesOf(typed)
	return func(dst []byte, text string) ([]byte, error) {
		base, data, err := read(text)
		if err != nil {
			return dst, err
		}
		dst = append(dst, '{')
		add := func(name string, text *string, t parse.Type) {
			if text != nil && err == nil {
				dst, err = parse.AppendField(dst, name, value.TrimBOM(*text), t)
			}
		}
		if base.Priority != nil {
			add("facility", new(strconv.Itoa(int(*base.Facility))), parse.Number)
			add("severity", new(strconv.Itoa(int(*base.Severity))), parse.Number)
			add("level", new(levels[*base.Severity]), parse.String)
		}
		if t := base.Timestamp; t != nil && t.Year() == 0 { // it has no year and no zone, and we guess neither
			add("time", new(t.Format("Jan _2 15:04:05.999999999")), parse.String)
		} else if t != nil {
			add("time", new(t.Format(time.RFC3339Nano)), parse.String)
		}
		add("host", base.Hostname, types["host"])
		add("app", base.Appname, types["app"])
		add("pid", base.ProcID, types["pid"])
		add("msgid", base.MsgID, types["msgid"])
		add("message", base.Message, types["message"])
		if data != nil {
			dst = appendData(append(dst, `"data":`...), *data)
		}
		return value.Close(dst, '}'), err
	}
}

var levels = [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

// structuredData has the parameters of each element.
type structuredData = map[string]map[string]string

// read drops the library's errors, which may quote the text.
func read(text string) (*syslog.Base, *structuredData, error) {
	if _, rest, _ := strings.Cut(text, ">"); strings.HasPrefix(text, "<") && strings.HasPrefix(rest, "1 ") {
		parsed, err := rfc5424.NewMachine().Parse([]byte(text))
		m, ok := parsed.(*rfc5424.SyslogMessage)
		if err != nil || !ok {
			return nil, nil, errSyslog
		}
		return &m.Base, m.StructuredData, nil
	}
	parsed, err := rfc3164.NewMachine(rfc3164.WithOptionalPriority(), rfc3164.WithRFC3339(), rfc3164.WithSecondFractions(),
		rfc3164.WithLenientDay(), rfc3164.WithEmbeddedNewlines()).Parse([]byte(text))
	m, ok := parsed.(*rfc3164.SyslogMessage)
	if err != nil || !ok {
		return nil, nil, errSyslog
	}
	return &m.Base, nil, nil
}

func appendData(dst []byte, data structuredData) []byte {
	dst = append(dst, '{')
	for _, id := range slices.Sorted(maps.Keys(data)) {
		dst = append(value.AppendString(dst, id), ":{"...)
		for _, name := range slices.Sorted(maps.Keys(data[id])) {
			dst, _ = parse.AppendField(dst, name, data[id][name], parse.String) // a string cannot fail
		}
		dst = append(value.Close(dst, '}'), ',')
	}
	return append(value.Close(dst, '}'), ',')
}
