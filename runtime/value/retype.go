package value

import (
	"strconv"
	"strings"
)

// Retype returns what an environment variable means where an expression or a
// template takes it as one value: null, a boolean or a number if YAML spells
// one so, and otherwise its text. A number keeps its digits where JSON allows.
func Retype(text string) Value {
	word := strings.TrimSpace(text)
	switch word {
	case "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE":
		return Bool(true)
	case "false", "False", "FALSE":
		return Bool(false)
	}
	if strings.HasPrefix(word, "0x") || strings.HasPrefix(word, "0o") {
		if n, err := strconv.ParseUint(word, 0, 64); err == nil {
			return Number(strconv.FormatUint(n, 10))
		}
	}
	f, err := strconv.ParseFloat(word, 64)
	if err != nil || strings.Trim(word, "+-.0123456789eE") != "" {
		return String(text)
	}
	if written, ok := Parse(word); ok {
		return written
	}
	digits := strings.TrimLeft(word, "+-0")
	switch {
	case strings.ContainsAny(word, ".eE"):
		return Float(f)
	case f == 0:
		return Int(0)
	case f < 0:
		return Number("-" + digits)
	}
	return Number(digits)
}
