// Package charset makes the bodies of a source UTF-8.
//
// A byte-order mark outranks the charset of a content type, which outranks the
// source's key. Every relay that reads bodies links this package, so it imports
// no tables: it knows UTF-16 and Windows-1252, and is handed any other encoding.
package charset

import (
	"bytes"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Func returns text as UTF-8, and reports whether it was valid in its encoding.
type Func func(text []byte) ([]byte, bool)

// A decoder has what a source knows of charsets.
type decoder struct {
	// assumed is the name in the source's key, or "".
	assumed string
	// find, if set, knows more names. It returns nil for the rest.
	find func(name string) Func
	keep bool
}

// Declared is the [message.Decoder] of a source with no key charset.
func Declared(m *message.Message, _ bool) error { return decoder{}.decode(m, false) }

// ForRouting is [Declared] where only routing reads the body. Destinations get the bytes that came.
func ForRouting(m *message.Message, _ bool) error { return decoder{keep: true}.decode(m, false) }

// Assuming returns the decoder of a source whose key is name. find returns nil for a name that it does not know.
func Assuming(name string, find func(name string) Func) message.Decoder {
	return decoder{assumed: name, find: find}.decode
}

func (d decoder) decode(m *message.Message, assume bool) error {
	body, contentType := m.Body(), m.DeclaredType()
	if m.IsDecoded() || len(body) == 0 || body[0] < 0xEF && d.assumed == "" && strings.IndexByte(contentType, ';') < 0 {
		return nil
	}
	name, relabelled := cutCharset(contentType)
	if name == "" && assume {
		name = d.assumed
	}
	switch kind, _, _ := strings.Cut(contentType, "/"); kind {
	case "multipart", "image", "audio", "video":
		return nil
	}
	if text, marked := cutMark(body, name != "" || strings.HasPrefix(contentType, "text/")); marked {
		m.SetDecoded(text, relabelled, d.keep)
		return nil
	}
	if name == "" || strings.EqualFold(name, "utf-8") || strings.EqualFold(name, "utf8") {
		return nil
	}
	convert := d.named(name)
	if strings.HasPrefix(contentType, "application/x-www-form-urlencoded") {
		convert = inForm(convert)
	}
	text, ok := convert(body)
	if !ok {
		return errors.New("the body cannot be read as the charset " + strconv.Quote(name[:min(len(name), 40)]) +
			"; it is not valid in that, or the source's key charset must name it")
	}
	m.SetDecoded(text, relabelled, d.keep)
	return nil
}

// cutCharset returns the charset of a content type, and the type with utf-8 in its place.
func cutCharset(contentType string) (name, relabelled string) {
	for rest, more := contentType, true; more; {
		var parameter string
		start := len(contentType) - len(rest)
		parameter, rest, more = strings.Cut(rest, ";")
		if key, text, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(key), "charset") {
			if name = strings.Trim(text, "\" \t"); strings.EqualFold(name, "utf-8") {
				return name, contentType
			}
			return name, contentType[:start] + key + "=utf-8" + contentType[start+len(parameter):]
		}
	}
	return "", contentType
}

// cutMark returns the text after a byte-order mark. Binary data may begin as
// UTF-16 does, so that mark counts only for what is said to be text, or is JSON.
func cutMark(body []byte, isText bool) (text []byte, marked bool) {
	switch {
	case bytes.HasPrefix(body, []byte(value.BOM)):
		return value.TrimBOM(body), true
	case bytes.HasPrefix(body, []byte("\xff\xfe")):
		text, marked = fromUTF16(body[2:], 1)
	case bytes.HasPrefix(body, []byte("\xfe\xff")):
		text, marked = fromUTF16(body[2:], 0)
	}
	if marked && !isText {
		_, marked = value.Parse(value.View(text))
	}
	return text, marked
}

func (d decoder) named(name string) Func {
	name = strings.ToLower(name)
	if d.find != nil {
		if convert := d.find(name); convert != nil {
			return convert
		}
	}
	switch name {
	case "utf-16", "utf-16le":
		return func(text []byte) ([]byte, bool) { return fromUTF16(text, 1) }
	case "utf-16be":
		return func(text []byte) ([]byte, bool) { return fromUTF16(text, 0) }
	case "windows-1252", "cp1252", "iso-8859-1", "iso8859-1", "iso_8859-1", "latin1", "us-ascii", "ascii":
		return fromWindows1252
	case "utf-7", "hz-gb-2312": // they spell other characters in ASCII
		return func([]byte) ([]byte, bool) { return nil, false }
	}
	return fromASCII
}

// fromASCII takes the text that reads the same in other charsets.
func fromASCII(text []byte) ([]byte, bool) {
	for _, b := range text {
		if b > '~' || b < ' ' && b != '\n' && b != '\r' && b != '\t' {
			return nil, false
		}
	}
	return text, true
}

// fromUTF16 is given the place of the high byte in each pair.
func fromUTF16(text []byte, high int) ([]byte, bool) {
	out := make([]byte, 0, len(text))
	for ; len(text) >= 2; text = text[2:] {
		r := rune(text[high])<<8 | rune(text[1-high])
		if utf16.IsSurrogate(r) {
			if text = text[2:]; len(text) < 2 {
				return nil, false
			}
			if r = utf16.DecodeRune(r, rune(text[high])<<8|rune(text[1-high])); r == utf8.RuneError {
				return nil, false
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return out, len(text) == 0
}

// windows1252 has the characters from 0x80 to 0x9F. All others have their own number.
var windows1252 = [32]rune{
	'€', 0x81, '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', 0x8D, 'Ž', 0x8F,
	0x90, '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', 0x9D, 'ž', 'Ÿ',
}

func fromWindows1252(text []byte) ([]byte, bool) {
	out := make([]byte, 0, len(text)+len(text)/8)
	for _, b := range text {
		r := rune(b)
		if 0x80 <= b && b <= 0x9F {
			r = windows1252[b-0x80]
		}
		out = utf8.AppendRune(out, r)
	}
	return out, true
}

// inForm converts a URL-encoded form, where the charset is that of the escaped bytes.
func inForm(convert Func) Func {
	return func(form []byte) (out []byte, _ bool) {
		start := 0
		for end := 0; end <= len(form); end++ {
			if end < len(form) && form[end] != '&' && form[end] != '=' {
				continue
			}
			word := form[start:end]
			plain, err := url.QueryUnescape(string(word))
			if err != nil || form[0] == '{' || form[0] == '[' { // curl gives this type to any body
				return convert(form)
			}
			text, ok := convert([]byte(plain))
			if !ok {
				return nil, false
			}
			if string(text) != plain {
				word = []byte(url.QueryEscape(string(text)))
			}
			out = append(append(out, word...), form[end:min(end+1, len(form))]...)
			start = end + 1
		}
		return out, true
	}
}
