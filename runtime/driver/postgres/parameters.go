package postgres

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A form is how a parameter's type wants a JSON value written.
type form uint8

const (
	asText form = iota
	asJSON
	asBytes
)

// A parameter is one of a statement. For an array, form is that of its elements.
type parameter struct {
	form    form
	isArray bool
}

func parametersOf(types *pgtype.Map, oids []uint32) []parameter {
	parameters := make([]parameter, len(oids))
	for i, oid := range oids {
		if known, ok := types.TypeForOID(oid); ok {
			if array, ok := known.Codec.(*pgtype.ArrayCodec); ok {
				parameters[i].isArray, oid = true, array.ElementType.OID
			}
		}
		switch oid {
		case pgtype.JSONOID, pgtype.JSONBOID:
			parameters[i].form = asJSON
		case pgtype.ByteaOID:
			parameters[i].form = asBytes
		}
	}
	return parameters
}

// An encoder writes parameters in the server's text format, which leaves their parsing, and so every digit, to the server.
type encoder struct {
	parameters []parameter
	values     [][]byte
	buffer     []byte
}

// encode returns the items of args, which are good until the next call. Nil stands for NULL.
func (e *encoder) encode(args value.Value) ([][]byte, error) {
	if e.buffer == nil {
		e.buffer = make([]byte, 0, 4096) // so that an empty text is not nil
	}
	e.values, e.buffer = e.values[:0], e.buffer[:0]
	for item := range args.Items() {
		if len(e.values) == len(e.parameters) || item.Kind() == value.KindNull {
			e.values = append(e.values, nil)
			continue
		}
		start := len(e.buffer)
		e.buffer = e.parameters[len(e.values)].append(e.buffer, item)
		e.values = append(e.values, e.buffer[start:])
	}
	if len(e.values) != len(e.parameters) {
		return nil, argsError(fmt.Errorf("its array has the length %d, and sql takes %d", args.Len(), len(e.parameters)))
	}
	return e.values, nil
}

func (p parameter) append(dst []byte, v value.Value) []byte {
	switch {
	case p.isArray && v.Kind() == value.KindArray:
		return p.appendArray(dst, v)
	case p.isArray: // such as the text {1,2}
		return appendText(dst, v)
	case p.form == asJSON:
		return appendJSON(dst, v)
	case p.form == asBytes:
		return hex.AppendEncode(append(dst, `\x`...), appendText(nil, v))
	}
	return appendText(dst, v)
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (p parameter) appendArray(dst []byte, array value.Value) []byte {
	dst = append(dst, '{')
	for item := range array.Items() {
		switch {
		case item.Kind() == value.KindNull:
			dst = append(dst, "NULL"...)
		case item.Kind() == value.KindArray && p.form != asJSON:
			dst = p.appendArray(dst, item)
		default:
			text := parameter{form: p.form}.append(nil, item)
			dst = append(append(append(dst, '"'), elementEscaper.Replace(value.View(text))...), '"')
		}
		dst = append(dst, ',')
	}
	return value.Close(dst, '}')
}

func appendText(dst []byte, v value.Value) []byte {
	if v.Kind() == value.KindString {
		return v.AppendText(dst)
	}
	return appendJSON(dst, v)
}

func appendJSON(dst []byte, v value.Value) []byte {
	if raw, ok := v.Raw(); ok {
		return append(dst, raw...)
	}
	dst, _ = value.Append(dst, v) // it was parsed from JSON
	return dst
}

func argsError(err error) error { return driver.TemplateError("args", err) }
