package scrub

import (
	"net/url"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Body scrubs JSON, JSON lines, a URL-encoded form or else free text. JSON stays
// valid, and a number that is replaced becomes a string. Names are scrubbed like values.
func (s *Scrubber) Body(body string) string {
	switch {
	case s == nil:
		return body
	case isJSONLines(body) || isJSON(body):
		return s.json(body)
	case isForm(body):
		return s.form(body)
	}
	return s.Text(body)
}

func isJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n\ufeff")
	if text == "" || !strings.Contains(`{["`, text[:1]) {
		return false
	}
	_, ok := value.Parse(text)
	return ok
}

func isJSONLines(text string) bool {
	if !strings.Contains(text, "\n") {
		return false
	}
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" && !isJSON(line) {
			return false
		}
	}
	return true
}

// json scrubs the strings and numbers of valid JSON, and keeps all other bytes.
func (s *Scrubber) json(text string) string {
	var out []byte
	var name string
	copied := 0
	for i := 0; i < len(text); {
		end := i + 1
		var was, now string
		switch c := text[i]; {
		case c == '"':
			was, end = readString(text, i)
			if strings.HasPrefix(strings.TrimLeft(text[end:], " \t\r\n"), ":") {
				name, now = was, s.Text(was)
			} else {
				now = s.value(name, was)
			}
		case c == '-' || isDigit(c):
			end = i + span(text[i:], len(text), func(r rune) bool { return strings.ContainsRune(digits+"+-.eE", r) })
			if strings.Trim(text[i:end], digits) == "" {
				was, now = text[i:end], s.field(name, text[i:end])
			}
		case c == '}':
			name = ""
		}
		if now != was {
			out = value.AppendString(append(out, text[copied:i]...), now)
			copied = end
		}
		i = end
	}
	if out == nil {
		return text
	}
	return string(append(out, text[copied:]...))
}

// readString decodes the JSON string at start, and returns where it ends.
func readString(text string, start int) (decoded string, end int) {
	escaped := false
	for end = start + 1; text[end] != '"'; end++ {
		if text[end] == '\\' {
			escaped = true
			end++
		}
	}
	if !escaped {
		return text[start+1 : end], end + 1
	}
	v, _ := value.Parse(text[start : end+1]) // the caller has validated it
	return string(v.AppendText(nil)), end + 1
}

// value scrubs the value of a field, which may itself be JSON.
func (s *Scrubber) value(name, text string) string {
	if isJSON(text) {
		return s.json(text)
	}
	return s.field(name, text)
}

func isForm(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && !strings.ContainsAny(name, `:/@<{"`) && !strings.ContainsAny(strings.TrimSpace(text), " \t\r\n")
}

func (s *Scrubber) form(text string) string {
	trimmed := strings.TrimRight(text, "\r\n")
	pairs := strings.Split(trimmed, "&")
	for i, pair := range pairs {
		name, content, found := strings.Cut(pair, "=")
		pairs[i] = s.escaped("", name)
		if found {
			pairs[i] += "=" + s.escaped(strings.ReplaceAll(name, "%5B", " "), content)
		}
	}
	return strings.Join(pairs, "&") + text[len(trimmed):]
}

// escaped scrubs a part of a form.
func (s *Scrubber) escaped(name, text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		if clean := s.value(name, decoded); clean != decoded {
			return url.QueryEscape(clean)
		}
	}
	return s.field(name, text) // its sender may not have escaped it, as in to=+14155550132
}
