package value

import "math/bits"

// maxTranscribed bounds an object that [transcribe] starts on: putting it in
// order takes its size again. A larger one is sorted first and then written.
const maxTranscribed = 4 << 10

// transcribe is appendValue for the valid value at s[i], in one pass, and returns
// the index after it too. It uses the capacity of spare, which must be empty.
func transcribe(dst []byte, s string, i, depth int, spare []Member) (_ []byte, end int, err error) {
	switch c := s[i]; {
	case c == '"':
		dst, end, _ = transcribeString(dst, s, i)
	case c|0x20 != '{':
		end = skipValue(s, i)
		dst = append(dst, s[i:end]...)
	case depth >= LazyDepth: // each level that is out of order would move these bytes again
		end = skipValue(s, i)
		dst, err = appendValue(dst, ofToken(s[i:end]), depth)
	case c == '{':
		return transcribeObject(dst, s, i, depth+1, spare)
	default:
		c := cursor{s, i + 1}
		for dst = append(dst, '['); err == nil && c.more(); dst = append(dst, ',') {
			dst, c.at, err = transcribe(dst, s, c.at, depth+1, spare)
		}
		dst, end = Close(dst, ']'), c.at
	}
	return dst, end, err
}

// transcribeString also reports whether the string was all verbatim.
func transcribeString(dst []byte, s string, quote int) (_ []byte, end int, same bool) {
	i := quote + 1
	for ; i+8 <= len(s); i += 8 {
		if marks := notVerbatim(load64(s[i:])); marks != 0 {
			i += bits.TrailingZeros64(marks) / 8
			break
		}
	}
	for verbatim[s[i]] {
		i++
	}
	if s[i] == '"' {
		return append(dst, s[quote:i+1]...), i + 1, true
	}
	end = skipString(s, i)
	return append(appendEscaped(append(dst, s[quote:i]...), s[i:end-1], true), '"'), end, false
}

// transcribeObject notes in members the text that it wrote for each, in case they are out of order.
func transcribeObject(dst []byte, s string, i, depth int, members []Member) (_ []byte, end int, err error) {
	c, ascending, first := cursor{s, i + 1}, true, len(dst)+1
	for dst = append(dst, '{'); c.more(); {
		from, quote := len(dst), c.at
		var same bool
		dst, c.at, same = transcribeString(dst, s, quote)
		key := s[quote+1 : c.at-1]
		if !same {
			key = unescape(key)
		}
		ascending = ascending && (len(members) == 0 || members[len(members)-1].Key < key)
		start := skipSpace(s, skipSpace(s, c.at)+1)
		if dst, c.at, err = transcribe(append(dst, ':'), s, start, depth, members[len(members):]); err != nil {
			return dst, c.at, err
		}
		dst = append(dst, ',')
		members = append(members, Member{key, String(View(dst[from:]))})
	}
	if end := len(dst); !ascending {
		for _, m := range normalise(members) {
			dst = append(dst, m.Value.text()...)
		}
		dst = dst[:first+copy(dst[first:], dst[end:])]
	}
	return Close(dst, '}'), c.at, nil
}
