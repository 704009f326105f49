package driver

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// TypeNDJSON is the content type of a batch of lines.
const TypeNDJSON = "application/x-ndjson"

var errNotText = Fail(Permanent, errors.New("the body is not UTF-8, and would have to be quoted as a JSON string to fit on one line or in a batch"), "4xx")

// AppendLine gives body exactly one line. If it has several, JSON is compacted
// and other text is quoted. With an error, dst comes back as it was.
func AppendLine(dst []byte, body string) (_ []byte, err error) {
	body = strings.TrimRight(body, "\r\n")
	if !strings.ContainsAny(body, "\r\n") {
		dst = append(dst, body...)
	} else if text, ok := BodyJSON(body); ok {
		dst = value.AppendCompact(dst, text)
	} else if dst, err = AppendQuoted(dst, body); err != nil {
		return dst, err
	}
	return append(dst, '\n'), nil
}

// AppendQuoted appends body as a JSON string, which can hold only UTF-8.
func AppendQuoted(dst []byte, body string) ([]byte, error) {
	if !utf8.ValidString(body) {
		return dst, errNotText
	}
	return value.AppendString(dst, body), nil
}

// BodyJSON returns body without a byte-order mark, and reports whether that is one JSON value.
func BodyJSON(body string) (string, bool) {
	text := value.TrimBOM(body)
	_, ok := value.Parse(text)
	return text, ok
}
