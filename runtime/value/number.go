package value

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Digits returns the text of a number that nothing has computed on.
func (v Value) Digits() (string, bool) {
	if v.form == formDigits {
		return v.text(), true
	}
	return "", false
}

// Int returns v if it came from [Int], or is written as an integer that fits
// in 64 bits. 1.0 and 1e3 are not written as integers.
func (v Value) Int() (int64, bool) {
	switch v.form {
	case formInt:
		return int64(v.n), true
	case formDigits:
		return parseInt(v.text())
	}
	return 0, false
}

// Float returns the float64 nearest to a number, which is infinite if the
// number is out of range. It returns 0 for other kinds.
func (v Value) Float() float64 {
	switch v.form {
	case formInt:
		return float64(int64(v.n))
	case formFloat:
		return math.Float64frombits(v.n)
	case formDigits:
		if n, ok := parseInt(v.text()); ok && n != 0 { // "-0" keeps its sign
			return float64(n)
		}
		f, _ := strconv.ParseFloat(v.text(), 64) // a range error comes with ±Inf
		return f
	}
	return 0
}

func parseInt(digits string) (int64, bool) {
	abs := strings.TrimPrefix(digits, "-")
	if len(abs) > 19 {
		return 0, false
	}
	var n uint64
	for i := range len(abs) {
		d := abs[i] - '0'
		if d > 9 {
			return 0, false
		}
		n = n*10 + uint64(d)
	}
	if len(abs) < len(digits) {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n < 1<<63
}

// CompareNumbers orders two numbers. Integers compare exactly, whatever their
// size; other numbers compare as float64, with NaN below all others.
func CompareNumbers(a, b Value) int {
	x, aSmall := a.Int()
	y, bSmall := b.Int()
	if aSmall && bSmall {
		return cmp.Compare(x, y)
	}
	f, g := a.Float(), b.Float()
	if f != g || math.Abs(f) < 1<<53 {
		return cmp.Compare(f, g)
	}
	// They round to one float64 that is too coarse to tell integers apart.
	s, t := a.integerText(), b.integerText()
	switch {
	case s == "" || t == "":
		return cmp.Compare(len(t), len(s)) * int(math.Copysign(1, f)) // an infinity is beyond any integer
	case f < 0:
		s, t = t, s
	}
	return cmp.Or(cmp.Compare(len(s), len(t)), strings.Compare(s, t))
}

// integerText returns the exact decimal form of a number of at least 2^53, or
// "" if it is infinite.
func (v Value) integerText() string {
	if v.form == formInt {
		return strconv.FormatInt(int64(v.n), 10)
	}
	if v.form == formDigits && !strings.ContainsAny(v.text(), ".eE") {
		return v.text()
	}
	if f := v.Float(); !math.IsInf(f, 0) {
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return ""
}

// appendFloat writes a finite f as encoding/json does.
func appendFloat(dst []byte, f float64) []byte {
	if abs := math.Abs(f); abs == 0 || 1e-6 <= abs && abs < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); dst[n-4] == 'e' && dst[n-2] == '0' { // e-07 becomes e-7
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst
}
