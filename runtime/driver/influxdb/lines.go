package influxdb

import (
	"errors"
	"strings"
)

var errLine = errors.New("the body is not line protocol; set point to make that of JSON")

// appendLines copies a body that is line protocol, with each time in nanoseconds. The server
// checks the rest, but an open quote or a last backslash would swallow the next message's line.
func (d *destination) appendLines(dst []byte, text string, otherwise int64) ([]byte, error) {
	start := len(dst)
	for {
		if text = strings.TrimLeft(text, " \t\r\n"); text == "" {
			break
		}
		if text[0] == '#' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		series, rest, _ := cutSection(text, false)
		fields, rest, closed := cutSection(strings.TrimLeft(rest, " "), true)
		var when string
		when, text, _ = strings.Cut(rest, "\n")
		when = strings.TrimSpace(when)
		if !closed || !strings.Contains(fields, "=") || strings.Trim(strings.TrimPrefix(when, "-"), "0123456789") != "" || when == "-" {
			return nil, errLine
		}
		dst = append(append(append(dst, series...), ' '), fields...)
		if when == "" {
			dst = endLine(dst, otherwise)
		} else {
			dst = append(append(append(append(dst, ' '), when...), "000000000"[:d.places]...), '\n')
		}
	}
	if len(dst) == start {
		return nil, errLine
	}
	return dst, nil
}

// cutSection cuts text before the first space or line break that is neither escaped nor in a string.
func cutSection(text string, hasStrings bool) (section, rest string, closed bool) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\' && (i+1 == len(text) || !quoted && text[i+1] < ' '):
			return text, "", false
		case b == '\\':
			i++
		case b == '"' && hasStrings && (quoted || i > 0 && text[i-1] == '='):
			quoted = !quoted
		case !quoted && (b == ' ' || b == '\r' || b == '\n'):
			return text[:i], text[i:], true
		}
	}
	return text, "", !quoted
}
