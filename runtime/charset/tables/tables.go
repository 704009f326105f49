// Package tables gives a source the one encoding of x/text that its key charset names.
package tables

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/hikyakuc/hikyakuc/runtime/charset"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var punctuation = strings.NewReplacer("-", "", "_", "")

// Decoder returns that of a source which assumes e. names are what a content type may call it.
func Decoder(e encoding.Encoding, names ...string) message.Decoder {
	return charset.Assuming(names[0], func(declared string) charset.Func {
		for _, name := range names {
			if strings.EqualFold(punctuation.Replace(name), punctuation.Replace(declared)) {
				return Func(e)
			}
		}
		return nil
	})
}

// Func converts from e. The library marks what is not valid with U+FFFD.
func Func(e encoding.Encoding) charset.Func {
	return func(text []byte) ([]byte, bool) {
		out, err := e.NewDecoder().Bytes(text)
		return out, err == nil && !bytes.Contains(out, []byte("\uFFFD"))
	}
}
