// Package logfmt parses lines of key=value pairs.
package logfmt

import (
	"errors"
	"strings"

	"github.com/go-logfmt/logfmt"

	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Parser returns the parser. A key that stands alone has an empty value, and of a repeated key the last counts.
func Parser(typed []parse.Field) parse.Parser {
	types := parse.TypesOf(typed)
	return func(dst []byte, text string) (_ []byte, err error) {
		if !strings.Contains(text, "=") { // or any sentence would pass for a list of flags
			return dst, errors.New("the body is not logfmt, as it has no key=value")
		}
		if strings.Contains(text, "\n") {
			return dst, errors.New("the body is not logfmt, as it has several lines")
		}
		decoder := logfmt.NewDecoderSize(strings.NewReader(text), len(text)+1)
		decoder.ScanRecord()
		dst = append(dst, '{')
		start := len(dst)
		seen, repeats := map[string]bool{}, false
		for err == nil && decoder.ScanKeyval() {
			key := value.View(decoder.Key())
			repeats = repeats || seen[key]
			seen[key] = true
			dst, err = parse.AppendField(dst, key, value.View(decoder.Value()), types[key])
		}
		if decoder.Err() != nil {
			return dst, errors.New("the body is not logfmt, as a quote or an equals sign is out of place")
		}
		dst = value.Close(dst, '}')
		if err != nil || !repeats {
			return dst, err
		}
		object, _ := value.Parse(string(dst[start-1:]))
		return value.Append(dst[:start-1], object)
	}
}
