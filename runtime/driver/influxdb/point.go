package influxdb

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	specialInMeasurement = ", "
	specialInName        = ",= "
)

// appendPoint writes one line. It leaves out the tags and fields that are null, and tags that are empty.
func (d *destination) appendPoint(dst []byte, point value.Value, otherwise int64) (_ []byte, err error) {
	var measurement, tags, fields, when value.Value
	for key, v := range point.Fields() {
		switch key {
		case "measurement":
			measurement = v
		case "tags":
			tags = v
		case "fields":
			fields = v
		case "time":
			when = v
		default:
			return nil, fault("a key", key, errors.New("is none of measurement, tags, fields and time"))
		}
	}
	if name := measurement.Text(); name == "" || name[0] == '#' { // which would start a comment
		return nil, errors.New("it must give an object whose measurement is a string, not empty and not starting with #")
	}
	if dst, err = appendName(dst, measurement.Text(), specialInMeasurement); err != nil {
		return nil, fmt.Errorf("the measurement %w", err)
	}
	if tags.Kind() != value.KindObject && tags.Kind() != value.KindNull {
		return nil, errors.New("tags must be an object")
	}
	for key, v := range tags.All() {
		if dst, err = appendTag(dst, key, v); err != nil {
			return nil, fault("a tag", key, err)
		}
	}
	separator := byte(' ')
	for key, v := range fields.All() {
		if v.Kind() == value.KindNull {
			continue
		}
		if dst, err = d.appendField(append(dst, separator), key, v); err != nil {
			return nil, fault("a field", key, err)
		}
		separator = ','
	}
	if separator == ' ' {
		return nil, errors.New("fields must be an object with a value that is not null")
	}
	if when.Kind() == value.KindNull {
		return endLine(dst, otherwise), nil
	}
	nanos, err := d.nanos(when)
	return append(strconv.AppendInt(append(dst, ' '), nanos, 10), '\n'), err
}

// fault keeps the key, which may be the message's, out of the error's text.
func fault(what, key string, err error) error {
	return secret.NewDetailed(fmt.Sprint(what, " ", err), fmt.Sprintf("%s, %q, %v", what, key, err))
}

func endLine(dst []byte, nanos int64) []byte {
	if nanos != 0 {
		dst = strconv.AppendInt(append(dst, ' '), nanos, 10)
	}
	return append(dst, '\n')
}

var errNested = errors.New("is an array or an object")

func appendTag(dst []byte, key string, v value.Value) (_ []byte, err error) {
	text := v.Text()
	switch v.Kind() {
	case value.KindArray, value.KindObject:
		return nil, errNested
	case value.KindNumber, value.KindBool:
		digits, _ := value.Append(nil, v) // what was JSON can be written again
		text = value.View(digits)
	}
	if text == "" {
		return dst, nil
	}
	if dst, err = appendKey(append(dst, ','), key); err != nil {
		return nil, err
	}
	return appendName(dst, text, specialInName)
}

var stringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (d *destination) appendField(dst []byte, key string, v value.Value) (_ []byte, err error) {
	if dst, err = appendKey(dst, key); err != nil {
		return nil, err
	}
	switch kind := v.Kind(); {
	case slices.Contains(d.settings.Integers, key):
		n, ok := v.Int()
		if f := v.Float(); !ok && kind == value.KindNumber && f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
			n, ok = int64(f), true
		}
		if !ok {
			return nil, errors.New("is listed in integers, and is no whole number of 64 bits")
		}
		return append(strconv.AppendInt(dst, n, 10), 'i'), nil
	case kind == value.KindString:
		return append(append(append(dst, '"'), stringEscapes.Replace(v.Text())...), '"'), nil
	case kind == value.KindBool, kind == value.KindNumber:
		return value.Append(dst, v)
	}
	return nil, errNested
}

func appendKey(dst []byte, key string) ([]byte, error) {
	if key == "" || key == "time" { // the server would drop such a field, and not say so
		return nil, errors.New("has no name, or the name time")
	}
	dst, err := appendName(dst, key, specialInName)
	return append(dst, '='), err
}

// appendName refuses the few names that the protocol cannot spell.
func appendName(dst []byte, name, special string) ([]byte, error) {
	for i := range len(name) {
		switch b := name[i]; {
		case b < ' ':
			return nil, errors.New("holds a line break or another control character")
		case b == '\\' && (i+1 == len(name) || strings.IndexByte(specialInName+`"`, name[i+1]) >= 0):
			return nil, errors.New("has a backslash at its end, or before a space, comma, quote or equals sign")
		case strings.IndexByte(special, b) >= 0:
			dst = append(dst, '\\')
		}
		dst = append(dst, name[i])
	}
	return dst, nil
}

var errTime = errors.New("the time is outside the years 1678 to 2262; if it is a number, set precision to its unit")

// nanos reads a time without rounding it to a float.
func (d *destination) nanos(when value.Value) (int64, error) {
	if digits, ok := when.Digits(); ok {
		// 128 bits hold any time in range, to a small part of a nanosecond.
		f, _, err := big.ParseFloat(digits, 10, 128, big.ToNearestEven)
		if err != nil || math.Abs(when.Float())*math.Pow10(d.places) >= math.MaxInt64 {
			return 0, errTime
		}
		f.Mul(f, big.NewFloat(math.Pow10(d.places)))
		n, _ := f.Add(f, big.NewFloat(math.Copysign(0.5, when.Float()))).Int64()
		return n, nil
	}
	t, err := time.Parse(time.RFC3339Nano, when.Text())
	if err != nil {
		return 0, errors.New("time must be a number, or a text such as 2026-01-31T12:00:00Z")
	}
	if !time.Unix(0, t.UnixNano()).Equal(t) {
		return 0, errTime
	}
	return t.UnixNano(), nil
}
