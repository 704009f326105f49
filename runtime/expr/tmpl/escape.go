package tmpl

import (
	"bytes"
	"errors"
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/escape"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var (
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

// AppendInJSON prints v for wherever the JSON text dst[start:] has got to.
func AppendInJSON(dst []byte, start int, v value.Value) []byte {
	if escape.Bare.After(value.View(dst[start:])) == escape.Bare {
		return Append(dst, v)
	}
	return AppendInString(dst, v)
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
