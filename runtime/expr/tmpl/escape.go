package tmpl

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/escape"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var (
	errMissing    = errors.New("the value is missing or empty; to go on without it, give a default")
	errHeader     = errors.New("a header value cannot hold CR, LF or NUL")
	errHost       = errors.New("a value in the host of a URL can hold only letters, digits, dots, hyphens and underscores")
	errDotSegment = errors.New(`the path of a URL cannot have a segment "." or ".."`)
)

// AppendInString prints v inside a JSON string.
func AppendInString(dst []byte, v value.Value) []byte {
	printed := Append(dst, v)
	return keepLast(value.AppendEscaped(printed, value.View(printed[len(dst):])), len(dst), len(printed))
}

// keepLast cuts out the text as first printed, which its escaped copy follows.
func keepLast(dst []byte, from, to int) []byte { return append(dst[:from], dst[to:]...) }

// AppendValue writes v as exactly one JSON value. Text is a string, unless it is a number.
func AppendValue(dst []byte, v value.Value) ([]byte, error) {
	if text := v.Text(); text != "" && (text[0] == '-' || text[0]-'0' < 10) && text[len(text)-1]-'0' < 10 {
		if _, isNumber := value.Parse(text); isNumber {
			return append(dst, text...), nil
		}
	}
	return value.Append(dst, v)
}

// AppendEncoded is [AppendValue] for text that is meant to be JSON, and is kept as it is if it is one value.
func AppendEncoded(dst []byte, v value.Value) ([]byte, error) {
	if _, isJSON := value.Parse(v.Text()); isJSON {
		return v.AppendText(dst), nil
	}
	return value.Append(dst, v)
}

// InString reports whether a JSON text has got to the inside of a string.
func InString(text []byte) bool { return escape.Bare.After(value.View(text)) != escape.Bare }

// AppendInMarkup prints v as text or as an attribute's value, in XML or HTML.
func AppendInMarkup(dst []byte, v value.Value) []byte { return append(dst, HTML(Str(v))...) }

// AppendInCDATA prints v inside a CDATA section of XML, which it cannot end.
func AppendInCDATA(dst []byte, v value.Value) []byte {
	for _, c := range []byte(Str(v)) {
		if c == '>' && bytes.HasSuffix(dst, []byte("]]")) {
			dst = append(dst, "]]><![CDATA["...)
		}
		dst = append(dst, c)
	}
	return dst
}

// AppendInCSV prints v as a field of CSV, in quotes if it needs them.
func AppendInCSV(dst []byte, v value.Value) []byte {
	if !strings.ContainsAny(Str(v), ",;\t\"\r\n") {
		return Append(dst, v)
	}
	return append(AppendInQuotedCSV(append(dst, '"'), v), '"')
}

// AppendInQuotedCSV prints v inside the quotes of a field of CSV.
func AppendInQuotedCSV(dst []byte, v value.Value) []byte {
	return append(dst, strings.ReplaceAll(Str(v), `"`, `""`)...)
}

// CheckPresent fails if v is missing, null or "".
func CheckPresent(v value.Value) error {
	if v.Kind() == value.KindNull || v.Kind() == value.KindString && !Truth(v) {
		return errMissing
	}
	return nil
}

// CheckName fails unless v can be part of an address: a scalar that prints something.
func CheckName(v value.Value) error {
	if v.Kind() >= value.KindArray {
		return wrongType("an address", "a string or a number", v)
	}
	return CheckPresent(v)
}

// CheckPart fails if v holds the separator, and so would move what follows it to another part of an address.
func CheckPart(v value.Value, separator string) error {
	if strings.Contains(Str(v), separator) {
		return errors.New("the value holds " + strconv.Quote(separator) + ", which would change the address; to allow that, pass it through str")
	}
	return nil
}

// AppendInPath prints v percent-encoded, for the path or query of a URL.
func AppendInPath(dst []byte, v value.Value) []byte { return appendEncoded(dst, v, false) }

// AppendSubjectInPath is [AppendInPath], but keeps slashes.
func AppendSubjectInPath(dst []byte, v value.Value) []byte { return appendEncoded(dst, v, true) }

func appendEncoded(dst []byte, v value.Value, keepSlashes bool) []byte {
	const hex = "0123456789ABCDEF"
	from := len(dst)
	dst = Append(dst, v)
	to := len(dst)
	for _, c := range dst[from:to] {
		if !foreignToHost(c) || c == '~' || c == '/' && keepSlashes {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return keepLast(dst, from, to)
}

func foreignToHost(c byte) bool {
	return c|0x20-'a' >= 26 && c-'0' >= 10 && c != '.' && c != '-' && c != '_'
}

// AppendInHost prints v, which must be made of host-name characters.
func AppendInHost(dst []byte, v value.Value) ([]byte, error) {
	out := Append(dst, v)
	if slices.ContainsFunc(out[len(dst):], foreignToHost) {
		return dst, errHost
	}
	return out, nil
}

// AppendInURL prints v for wherever the URL dst[start:] has got to.
func AppendInURL(dst []byte, start int, v value.Value) ([]byte, error) {
	switch escape.Start.After(value.View(dst[start:])) {
	case escape.Start:
		return Append(dst, v), nil
	case escape.Path, escape.Query:
		return AppendInPath(dst, v), nil
	}
	return AppendInHost(dst, v)
}

// AppendSubjectInURL is [AppendInURL] for .subject, which keeps its slashes,
// and can begin the path with one once there is a host.
func AppendSubjectInURL(dst []byte, start int, v value.Value) ([]byte, error) {
	at, subject := escape.Start.After(value.View(dst[start:])), v.Text()
	if at >= escape.Path || at == escape.Host && dst[len(dst)-1] != '/' && subject != "" && subject[0] == '/' {
		return AppendSubjectInPath(dst, v), nil
	}
	return AppendInURL(dst, start, v)
}

// CheckPath fails if the path of url has a segment "." or "..". It takes the
// finished URL because several values may make up one segment.
func CheckPath(url []byte) error {
	if escape.HasDotSegment(value.View(url)) {
		return errDotSegment
	}
	return nil
}

// CheckHeader fails if text cannot be the value of a header.
func CheckHeader(text []byte) error {
	if bytes.ContainsAny(text, "\r\n\x00") {
		return errHeader
	}
	return nil
}
