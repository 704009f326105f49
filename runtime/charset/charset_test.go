package charset_test

import (
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/hikyakuc/hikyakuc/runtime/charset"
	"github.com/hikyakuc/hikyakuc/runtime/charset/tables"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestDecode(t *testing.T) {
	const form, refused = "application/x-www-form-urlencoded", "REFUSED"
	japan := tables.Decoder(japanese.ShiftJIS, "shift_jis")
	for _, c := range []struct {
		decode                  message.Decoder
		contentType, body, want string
	}{
		{charset.Declared, "", "\ufeff{}", "{}"},
		{charset.Declared, "text/plain; charset=latin1", "\ufeffé", "é"},
		{charset.Declared, `text/plain;Charset="ISO-8859-1"; a=b`, "\xe9\x80", "é€"},
		{charset.Declared, "", "\xff\xfe{\x00}\x00", "{}"},
		{charset.Declared, "", "\xff\xfea\x00", "\xff\xfea\x00"},
		{charset.Declared, "text/plain", "\xfe\xff\xd8\x3d\xde\x00", "😀"},
		{charset.Declared, "text/plain; charset=utf-16be", "\xd8\x3d", refused},
		{charset.Declared, "text/plain; charset=koi8-r", "plain", "plain"},
		{charset.Declared, "text/plain; charset=koi8-r", "\xc1", refused},
		{charset.Declared, "text/plain; charset=iso-2022-jp", "\x1b$B$\"", refused},
		{charset.Declared, "multipart/form-data; charset=latin1", "\xe9", "\xe9"},
		{charset.Declared, form + "; charset=latin1", "a=%E9+%26&b=x%20y&c", "a=%C3%A9+%26&b=x%20y&c"},
		{japan, "", "\x93\xfa", "日"},
		{japan, "text/plain; charset=Shift-JIS", "\x93\xfa", "日"},
		{japan, "text/plain; charset=utf-8", "日", "日"},
		{japan, form, "a=%83%5C", "a=%E3%82%BD"},
		{japan, "", "\x93", refused},
	} {
		text, err := c.decode.Text([]byte(c.body), c.contentType)
		if err != nil {
			text = []byte(refused)
		}
		if string(text) != c.want {
			t.Errorf("%q as %q: got %q, want %q", c.body, c.contentType, text, c.want)
		}
	}
}

func FuzzAgreesWithTheLibrary(f *testing.F) {
	var all []byte
	for b := range 256 {
		all = append(all, byte(b))
	}
	f.Add(all[:0x81])
	f.Add(append(all[0x82:0x8D:0x8D], 0x8E))
	f.Add(append(all[0x91:0x9D:0x9D], all[0x9E:]...))
	f.Fuzz(func(t *testing.T, body []byte) {
		body = append([]byte("a\x00"), body...)
		for name, library := range map[string]charset.Func{
			"windows-1252": tables.Func(charmap.Windows1252),
			"utf-16le":     tables.Func(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		} {
			got, err := message.Decoder(charset.Declared).Text(body, "text/plain; charset="+name)
			if want, ok := library(body); ok && string(got) != string(want) || err == nil && !utf8.Valid(got) {
				t.Errorf("%s of %q: got %q, want %q", name, body, got, want)
			}
		}
	})
}
