package secretref

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// ReadEnvFile reads NAME=value lines. A line may start with "export", and a
// value may be quoted; nothing in it is expanded. Errors quote no value.
func ReadEnvFile(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8", path)
	}
	vars := map[string]string{}
	for i, line := range strings.Split(value.TrimBOM(string(data)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, text, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		text, closed := unquote(text)
		if !found || !closed {
			return nil, fmt.Errorf("%s:%d: want NAME=value, with any quotes closed on the same line", path, i+1)
		}
		vars[strings.TrimSpace(name)] = text
	}
	return vars, nil
}

// unquote returns a value without its quotes or the comment after it.
func unquote(text string) (string, bool) {
	switch trimmed := strings.TrimSpace(text); {
	case strings.HasPrefix(trimmed, "'"):
		inner, _, closed := strings.Cut(trimmed[1:], "'")
		return inner, closed
	case strings.HasPrefix(trimmed, `"`):
		if quoted, err := strconv.QuotedPrefix(trimmed); err == nil {
			inner, _ := strconv.Unquote(quoted)
			return inner, true
		}
		inner, _, closed := strings.Cut(trimmed[1:], `"`) // a backslash that escapes nothing, as in a Windows path
		return inner, closed
	}
	text, _, _ = strings.Cut(text, " #")
	return strings.TrimSpace(text), true
}
