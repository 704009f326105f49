package jq

import (
	"encoding/json"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Concat joins the parts of an interpolated string, each as tostring gives it.
func (r *Run) Concat(parts ...value.Value) value.Value {
	size := 0
	for i, part := range parts {
		parts[i] = value.String(r.ToString(part).Text())
		size += len(parts[i].Text())
	}
	r.build(size, 1)
	text := make([]byte, 0, size)
	for _, part := range parts {
		text = part.AppendText(text)
	}
	return value.String(value.View(text))
}

// ByteLength is utf8bytelength.
func (r *Run) ByteLength(v value.Value) (value.Value, error) {
	if !isString(v) {
		return r.misuse("utf8bytelength", v)
	}
	return integer(len(r.str(v))), nil
}

// ToBoolean is toboolean.
func (r *Run) ToBoolean(v value.Value) (value.Value, error) {
	switch s := r.str(v); {
	case v.Kind() == value.KindBool:
		return v, nil
	case !isString(v):
		return r.misuse("toboolean", v)
	case s == "true" || s == "false":
		return value.Bool(s == "true"), nil
	}
	return r.refusal("invalid boolean", "toboolean", v)
}

// FromJSON is fromjson.
func (r *Run) FromJSON(v value.Value) (value.Value, error) {
	if !isString(v) {
		return r.misuse("fromjson", v)
	}
	text := r.str(v)
	if parsed, ok := value.Parse(text); ok {
		return parsed, nil
	}
	r.spendEach(len(text), 10)
	if err := json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage)); err != nil {
		return r.refusal(err.Error(), "fromjson", v)
	}
	return r.misuse("fromjson", v) // there is more after the first value
}

// StartsWith is startswith.
func (r *Run) StartsWith(v, prefix value.Value) (value.Value, error) {
	if !isString(v) || !isString(prefix) {
		return r.misuse("startswith", v, prefix)
	}
	return value.Bool(strings.HasPrefix(r.str(v), r.str(prefix))), nil
}

// EndsWith is endswith.
func (r *Run) EndsWith(v, suffix value.Value) (value.Value, error) {
	if !isString(v) || !isString(suffix) {
		return r.misuse("endswith", v, suffix)
	}
	return value.Bool(strings.HasSuffix(r.str(v), r.str(suffix))), nil
}

func (r *Run) cut(name string, v, affix value.Value, cut func(s, affix string) string) (value.Value, error) {
	if !isString(v) || !isString(affix) {
		return r.misuse(name, v, affix)
	}
	return value.String(cut(r.str(v), r.str(affix))), nil
}

// TrimPrefix is ltrimstr.
func (r *Run) TrimPrefix(v, prefix value.Value) (value.Value, error) {
	return r.cut("ltrimstr", v, prefix, strings.TrimPrefix)
}

// TrimSuffix is rtrimstr.
func (r *Run) TrimSuffix(v, suffix value.Value) (value.Value, error) {
	return r.cut("rtrimstr", v, suffix, strings.TrimSuffix)
}

// TrimAffix is trimstr.
func (r *Run) TrimAffix(v, affix value.Value) (value.Value, error) {
	return r.cut("trimstr", v, affix, func(s, affix string) string {
		return strings.TrimSuffix(strings.TrimPrefix(s, affix), affix)
	})
}

func (r *Run) trim(name string, v value.Value, trim func(string, func(rune) bool) string) (value.Value, error) {
	if !isString(v) {
		return r.misuse(name, v)
	}
	return value.String(trim(r.str(v), unicode.IsSpace)), nil
}

// Trim is trim.
func (r *Run) Trim(v value.Value) (value.Value, error) { return r.trim("trim", v, strings.TrimFunc) }

// TrimLeft is ltrim.
func (r *Run) TrimLeft(v value.Value) (value.Value, error) {
	return r.trim("ltrim", v, strings.TrimLeftFunc)
}

// TrimRight is rtrim.
func (r *Run) TrimRight(v value.Value) (value.Value, error) {
	return r.trim("rtrim", v, strings.TrimRightFunc)
}

// Downcase is ascii_downcase.
func (r *Run) Downcase(v value.Value) (value.Value, error) { return r.recase("ascii_downcase", v, 'A') }

// Upcase is ascii_upcase.
func (r *Run) Upcase(v value.Value) (value.Value, error) { return r.recase("ascii_upcase", v, 'a') }

// recase flips the case of the alphabet that starts at a.
func (r *Run) recase(name string, v value.Value, a rune) (value.Value, error) {
	if !isString(v) {
		return r.misuse(name, v)
	}
	return r.newString(strings.Map(func(c rune) rune {
		if a <= c && c < a+26 {
			c ^= 'a' ^ 'A'
		}
		return c
	}, r.str(v))), nil
}

// Explode is explode.
func (r *Run) Explode(v value.Value) (value.Value, error) {
	if !isString(v) {
		return r.misuse("explode", v)
	}
	s := r.str(v)
	codes := r.newItems(utf8.RuneCountInString(s))
	for _, c := range s {
		codes = append(codes, value.Int(int64(c)))
	}
	return value.Array(codes), nil
}

// Implode is implode.
func (r *Run) Implode(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("implode", v)
	}
	var text []byte
	for code := range r.Values(v) {
		if !isNumber(code) {
			return r.misuse("implode", v)
		}
		text = utf8.AppendRune(text, rune(min(max(r.whole(code, math.Trunc), -1), utf8.MaxRune+1)))
	}
	return r.newString(value.View(text)), nil
}

// Split is split/1.
func (r *Run) Split(v, separator value.Value) (value.Value, error) {
	if !isString(v) || !isString(separator) {
		return r.misuse("split", v, separator)
	}
	s, sep := r.str(v), r.str(separator)
	if s == "" {
		return value.Array(nil), nil
	}
	parts := r.newItems(strings.Count(s, sep) + 1)
	for part := range strings.SplitSeq(s, sep) {
		parts = append(parts, value.String(part))
	}
	return value.Array(parts), nil
}

// Join is join.
func (r *Run) Join(v, separator value.Value) (value.Value, error) {
	if !isIterable(v) {
		return r.misuse("join", v, separator)
	}
	text, before := make([]byte, 0, 32), value.Null
	for item := range r.Values(v) {
		if !isNull(item) && !isIterable(item) {
			item = r.ToString(item)
		}
		for _, part := range [...]value.Value{before, item} {
			if !isString(part) && !isNull(part) {
				return r.mismatch("add", value.String(value.View(text)), part)
			}
			s := part.Text()
			r.build(len(s), 1)
			text = append(text, s...)
		}
		before = separator
	}
	return value.String(value.View(text)), nil
}
