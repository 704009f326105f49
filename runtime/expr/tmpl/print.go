package tmpl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// TimeLayout is how a time prints.
const TimeLayout = "2006-01-02 15:04:05.999999999 -0700 MST"

// Format is t.Format, for a layout that go vet has no business judging.
func Format(t time.Time, layout string) string { return t.Format(layout) }

// Append prints v as an action does: nothing if it is missing or null, a
// number of the body as it was written, and otherwise like Go's %v.
func Append(dst []byte, v value.Value) []byte {
	if v.Kind() == value.KindNull {
		return dst
	}
	return appendValue(dst, v, 0)
}

func appendValue(dst []byte, v value.Value, depth int) []byte {
	switch v.Kind() {
	case value.KindString:
		return v.AppendText(dst)
	case value.KindNumber:
		return appendNumber(dst, v)
	case value.KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case value.KindNull:
		return append(dst, "<nil>"...)
	}
	if depth >= value.LazyDepth {
		v = v.Expand()
	}
	if v.Kind() == value.KindArray {
		return appendArray(dst, v, depth+1)
	}
	return appendObject(dst, v, depth+1)
}

func appendArray(dst []byte, v value.Value, depth int) []byte {
	dst = append(dst, '[')
	for item := range v.Items() {
		dst = append(appendValue(dst, item, depth), ' ')
	}
	return closeList(dst)
}

func appendObject(dst []byte, v value.Value, depth int) []byte {
	dst = append(dst, "map["...)
	for key, member := range v.All() {
		dst = append(appendValue(append(append(dst, key...), ':'), member, depth), ' ')
	}
	return closeList(dst)
}

// closeList ends a list in which a space was written after every entry.
func closeList(dst []byte) []byte {
	if dst[len(dst)-1] == ' ' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, ']')
}

func appendNumber(dst []byte, v value.Value) []byte {
	if digits, ok := v.Digits(); ok {
		return append(dst, digits...)
	}
	if n, ok := v.Int(); ok {
		return strconv.AppendInt(dst, n, 10)
	}
	return strconv.AppendFloat(dst, v.Float(), 'g', -1, 64)
}

// Str returns what [Append] prints.
func Str(v value.Value) string {
	if digits, ok := v.Digits(); ok {
		return digits
	}
	if v.Kind() == value.KindString {
		return v.Text()
	}
	return value.View(Append(nil, v))
}

// The arguments of the print functions are a value.Value, or else a string,
// bool, integer or type of package time.

// Sprint is the function print.
func Sprint(args ...any) string { return fmt.Sprint(operands(args, nil)...) }

// Sprintln is the function println.
func Sprintln(args ...any) string { return fmt.Sprintln(operands(args, nil)...) }

// Concat is the text that html, js and urlquery escape: [Sprint], but with
// nothing for a missing value.
func Concat(args ...any) string { return fmt.Sprint(operands(args, "")...) }

// Sprintf is the function printf.
func Sprintf(format string, args ...any) (string, error) {
	if mayOverflow(format, args) {
		return "", errBytes
	}
	return fmt.Sprintf(format, operands(args, nil)...), nil
}

// mayOverflow refuses a format, which may come from a message, whose widths
// or repeated arguments could fill the memory.
func mayOverflow(format string, args []any) bool {
	const maxWidth = 1e6 // fmt's own limit
	verbs := int64(strings.Count(format, "%"))
	if verbs <= int64(len(args)) {
		return false
	}
	size := int64(strings.Count(format, "*")) * maxWidth
	for spec := range strings.SplitSeq(format, "%") {
		flags := spec[:len(spec)-len(strings.TrimLeft(spec, "+-# .[]0123456789"))]
		for _, digits := range strings.FieldsFunc(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.ParseInt(digits, 10, 64)
			size += min(n, 10*maxWidth)
		}
	}
	if strings.Contains(format, "[") {
		size += verbs * int64(len(Sprint(args...)))
	}
	return size > maxBytes
}

func operands(args []any, missing any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		if v, ok := arg.(value.Value); ok {
			if arg = operand(v.Expand()); arg == nil {
				arg = missing
			}
		}
		converted[i] = arg
	}
	return converted
}

func operand(v value.Value) any {
	switch v.Kind() {
	case value.KindBool:
		return v.Bool()
	case value.KindString:
		return v.Text()
	case value.KindNumber:
		if _, ok := v.Digits(); ok {
			return number{v}
		}
		if n, ok := v.Int(); ok {
			return n
		}
		return v.Float()
	case value.KindArray:
		items := make([]any, 0, v.Len())
		for _, item := range v.Slice() {
			items = append(items, operand(item.Expand()))
		}
		return items
	case value.KindObject:
		members := make(map[string]any, v.Len())
		for _, m := range v.Members() {
			members[m.Key] = operand(m.Value.Expand())
		}
		return members
	}
	return nil
}

// A number of the body is an integer, a float or its digits, as the verb asks.
type number struct{ v value.Value }

func (n number) Format(f fmt.State, verb rune) {
	digits, _ := n.v.Digits()
	small, isSmall := n.v.Int()
	_, rounds := f.Precision()
	switch isInteger := !strings.ContainsAny(digits, ".eE"); {
	case isSmall && (strings.ContainsRune("bcdoOxXU", verb) || verb == 'v' && f.Flag('0')):
		fmt.Fprintf(f, fmt.FormatString(f, verb), small)
	case !rounds && (verb == 'v' || verb == 's' || verb == 'd' && isInteger):
		fmt.Fprintf(f, fmt.FormatString(f, 's'), digits)
	default:
		fmt.Fprintf(f, fmt.FormatString(f, verb), n.v.Float())
	}
}

var errEmptyKeyPart = errors.New("a part of the key is missing or empty")

// AppendKeyPart is Append for a key, and fails if that prints nothing.
func AppendKeyPart(dst []byte, v value.Value) ([]byte, error) {
	out := Append(dst, v)
	if len(out) == len(dst) {
		return dst, errEmptyKeyPart
	}
	return out, nil
}
