package ai

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/jsonpath"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var (
	errBrokenJSON   = errors.New("it starts as JSON and is not valid, so it cannot be redacted")
	errUnredactable = errors.New("it may hold a field of input.redact, in a format that cannot be redacted")

	jsonOpening = regexp.MustCompile(`^[\s\x{feff}]*(\{\s*"|\[\s*([\[{"]|-?[0-9.]+\s*,))`)
	formField   = regexp.MustCompile(`^[\w%+.\[\]@$-]+(=|$)`)
)

// A redactor hides the values of input.redact in a body of any format, or fails.
type redactor struct {
	paths []jsonpath.Path
	// labels finds the last key of a path where text uses it as the name of a field:
	// before ":" or "=", as an element of XML, a part of a multipart form, or a column of CSV.
	labels *regexp.Regexp
}

func newRedactor(texts []string) (*redactor, error) {
	r := new(redactor)
	var keys []string
	for _, text := range texts {
		path, err := jsonpath.Parse(text)
		if err != nil {
			return nil, err
		}
		key := regexp.QuoteMeta(path.LastKey())
		if key == "" {
			key = `\w+`
		}
		r.paths, keys = append(r.paths, path), append(keys, key)
	}
	var err error
	r.labels, err = regexp.Compile(strings.ReplaceAll(
		`(?i)(^|\W)KEY[\]"'\\]*\s*[:=]|<(\w+:)?KEY[\s>]|name="?([^"\s]*\W)?KEY\b|^(.*[,;\t|])?"?KEY"?([,;\t|].*)?\r?\n.`,
		"KEY", "(?:"+strings.Join(keys, "|")+")"))
	return r, err
}

// body returns text without the values. Plain text has no fields, and stays as it is.
func (r *redactor) body(text string) (string, error) {
	if root, ok := value.Parse(value.TrimBOM(text)); ok {
		return redactJSON(text, root, r.paths)
	}
	fields := strings.Split(text, "&")
	switch {
	case jsonOpening.MatchString(text):
		return "", errBrokenJSON
	case strings.Contains(text, "=") && !slices.ContainsFunc(fields, func(f string) bool { return f != "" && !formField.MatchString(f) }):
		return r.form(fields)
	case strings.ContainsRune(text, 0), !utf8.ValidString(text) && strings.ContainsFunc(text, isBinary), r.labels.MatchString(text):
		return "", errUnredactable
	}
	return text, nil
}

func isBinary(c rune) bool { return c < '\t' || c > '\r' && c < ' ' }

func redactJSON(text string, root value.Value, paths []jsonpath.Path) (string, error) {
	redacted, matched, err := jsonpath.Redact(nil, root, paths)
	if matched {
		text = value.View(redacted)
	}
	return text, err
}

// form redacts the fields of a URL-encoded form, where card[number] and card.number are both $.card.number.
func (r *redactor) form(fields []string) (string, error) {
	for i, field := range fields {
		rawName, raw, _ := strings.Cut(field, "=")
		name, text := unescape(rawName), unescape(raw)
		keys := strings.FieldsFunc(name, func(c rune) bool { return c == '[' || c == ']' || c == '.' })
		below, selected := jsonpath.Follow(r.paths, keys)
		for _, other := range [][]string{{name}, append(keys, "0")} { // one key with dots in it, or a list
			_, also := jsonpath.Follow(r.paths, other)
			selected = selected || also
		}
		root, _ := value.Parse(text)
		switch {
		case selected:
			fields[i] = rawName + "=[redacted]"
		case root.Kind() >= value.KindArray: // as in payload={...}, which the paths may start from
			redacted, err := redactJSON(text, root, slices.Concat(below, r.paths))
			if err != nil {
				return "", err
			}
			if redacted != text {
				fields[i] = rawName + "=" + url.QueryEscape(redacted)
			}
		case r.labels.MatchString(raw), jsonOpening.MatchString(text): // no form after all, or broken JSON in one
			return "", errUnredactable
		}
	}
	return strings.Join(fields, "&"), nil
}

// unescape decodes a part of a form, which a careless sender may not have encoded.
func unescape(raw string) string {
	if text, err := url.QueryUnescape(raw); err == nil {
		return text
	}
	return raw
}
