package cel

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	defaultPrecision = 6
	maxPrecision     = 100
)

// Format is v.format(arguments). Integers of the message count as ints.
func (v Value) Format(arguments Value) Value {
	if !v.isString() || arguments.kind() != kindList {
		return mismatch("format", v, arguments)
	}
	var out []byte
	for rest, args := v.text(), arguments.slice(); len(out) <= maxBytes; {
		before, clause, found := strings.Cut(rest, "%")
		out = append(out, before...)
		if !found {
			return String(value.View(out))
		}
		if strings.HasPrefix(clause, "%") {
			out, rest = append(out, '%'), clause[1:]
			continue
		}
		precision, clause := cutPrecision(clause)
		if clause == "" {
			return fail("format: invalid clause")
		}
		if len(args) == 0 {
			return fail("format: too few arguments")
		}
		text, ok := args[0].integer().clause(clause[0], precision)
		if !ok {
			return mismatch("format clause", args[0])
		}
		out, rest, args = append(out, text...), clause[1:], args[1:]
	}
	return tooLarge()
}

// cutPrecision returns the precision that starts a clause and what follows it,
// which is empty if the precision is not valid.
func cutPrecision(clause string) (precision int, rest string) {
	clause, found := strings.CutPrefix(clause, ".")
	if !found {
		return defaultPrecision, clause
	}
	rest = strings.TrimLeft(clause, "0123456789")
	precision, err := strconv.Atoi(clause[:len(clause)-len(rest)])
	if err != nil || precision > maxPrecision {
		return 0, ""
	}
	return precision, rest
}

func (v Value) clause(verb byte, precision int) (text string, ok bool) {
	switch verb {
	case 's':
		return string(v.appendPlain(nil, 0)), true
	case 'd':
		return string(v.appendPlain(nil, 0)), v.isNumber()
	case 'f', 'e':
		return formatFloat(v.float(), verb, precision), v.isNumber()
	case 'b':
		if v.kind() == kindBool {
			v = Int(v.bit())
		}
		return v.inBase(2)
	case 'o':
		return v.inBase(8)
	case 'x':
		return v.hex()
	case 'X':
		text, ok = v.hex()
		return strings.Map(func(r rune) rune {
			if r >= 'a' {
				return r - 'a' + 'A'
			}
			return r
		}, text), ok
	}
	return "", false
}

func (v Value) inBase(base int) (string, bool) {
	if v.kind() == kindUint {
		return strconv.FormatUint(v.uint(), base), true
	}
	return strconv.FormatInt(v.int(), base), v.kind() == kindInt
}

func (v Value) hex() (string, bool) {
	if !v.isString() && v.kind() != kindBytes {
		return v.inBase(16)
	}
	const digits = "0123456789abcdef" // encoding/hex would link fmt
	var out []byte
	for _, c := range []byte(v.text()) {
		out = append(out, digits[c>>4], digits[c&15])
	}
	return value.View(out), true
}

func formatFloat(f float64, verb byte, precision int) string {
	switch {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(f, verb, precision, 64)
}

// appendPlain appends v as the clause %s shows it.
func (v Value) appendPlain(dst []byte, depth int) []byte {
	switch v = v.integer().atDepth(depth); v.kind() {
	case kindNull:
		return append(dst, "null"...)
	case kindDouble:
		return append(dst, formatFloat(v.float(), 'f', -1)...)
	case kindBytes, kindType:
		return append(dst, v.text()...)
	case kindTimestamp:
		v = Timestamp(v.time().UTC())
	case kindList:
		dst = append(dst, '[')
		for i, item := range v.slice() {
			dst = item.appendPlain(separate(dst, i), depth+1)
		}
		return append(dst, ']')
	case kindMap:
		return v.entries().appendPlain(dst, depth+1)
	}
	return append(dst, v.ToString().text()...)
}

func (m *box) appendPlain(dst []byte, depth int) []byte {
	type entry struct {
		key  string
		item Value
	}
	entries := make([]entry, len(m.keys))
	for i, key := range m.keys {
		entries[i] = entry{string(key.appendPlain(nil, depth)), m.items[i]}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for i, e := range entries {
		dst = e.item.appendPlain(append(append(separate(dst, i), e.key...), ": "...), depth)
	}
	return append(dst, '}')
}

func separate(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ", "...)
	}
	return dst
}
