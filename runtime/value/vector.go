package value

import "strings"

// maxVectorBytes keeps positions within 32 bits.
const maxVectorBytes = 1 << 30

// A vectorScan does the work of [Doc.record] on the tokens of a [lexer]. Its
// methods take the index of a token, and return that of the first which they
// did not use, or invalid.
type vectorScan struct {
	lexer
	doc *Doc
}

// scanTokens reports false, and records nothing, if it leaves the body to the
// portable scanner: one that is no array or object, or that has an escape in a key.
func (d *Doc) scanTokens() bool {
	s := d.text
	start := skipSpace(s, 0)
	if byteAt(s, start)|0x20 != '{' || len(s) > maxVectorBytes || d.paths.lossy {
		return false
	}
	var v vectorScan
	v.text, v.valueDue, v.doc = s, 1, d
	k := v.value(d.paths.root, v.fill(0), 0)
	valid, inKey := k != invalid && v.place(k) == len(s) && v.wrong == 0, false
	if valid && v.backslashes != 0 {
		valid, inKey = checkEscapes(s)
	}
	if valid && (!inKey || d.paths.steps == 1) {
		d.spans[0] = span{start, trimSpace(s, len(s))}
		return true
	}
	clear(d.spans)
	return !valid
}

// checkEscapes is for JSON that is otherwise valid. It also reports whether a key has any.
func checkEscapes(s string) (valid, inKey bool) {
	for i := 0; i != invalid; {
		n := strings.IndexByte(s[i:], '\\')
		if n < 0 {
			return true, inKey
		}
		i = scanString(s, i+n)
		inKey = inKey || byteAt(s, skipSpace(s, i)) == ':'
	}
	return false, false
}

// trimSpace steps back from i over the white space that follows a value.
func trimSpace(s string, i int) int {
	for s[i-1] <= ' ' {
		i--
	}
	return i
}

// value takes the first token of a value that is no string, and leaves one token at hand.
func (v *vectorScan) value(at *step, k, depth int) int {
	switch c := v.token(k); {
	case c|0x20 != '{':
		i := v.place(k)
		if c-'1' < 9 && scanDigits(v.text, i) == v.place(k+1) || endsScalar[byteAt(v.text, scanScalar(v.text, i))] {
			return k + 1
		}
	case depth == MaxDepth:
	case c == '[':
		return v.array(k, depth+1, at != nil && len(v.text) > longArray)
	case at == nil || at.children == nil:
		return v.object(nil, k, depth+1)
	default:
		return v.object(at, k, depth+1)
	}
	return invalid
}

var endsScalar = [256]bool{',': true, '}': true, ']': true, ' ': true, '\n': true, '\r': true, '\t': true}

// blank reports whether no string stands between token k and the next.
func (v *vectorScan) blank(k int) bool { return skipSpace(v.text, v.place(k)+1) == v.place(k+1) }

// array takes the opening bracket. Each round starts at that or at a comma, which with cuts it notes.
func (v *vectorScan) array(k, depth int, cuts bool) int {
	for first := len(v.doc.cuts); ; {
		k = v.fill(k)
		cuts = cuts && v.doc.cut(first, v.place(k))
		switch v.token(k + 1) {
		case ']':
			if v.token(k) == ',' && v.blank(k) {
				return invalid
			}
			return k + 2
		case ',':
			k++
			continue
		}
		switch k = v.value(nil, k+1, depth); {
		case k == invalid:
			return invalid
		case v.token(k) == ']':
			return v.fill(k + 1)
		case v.token(k) != ',':
			return invalid
		}
	}
}

// object is array for an object. It records the wanted members of at, if that is set.
func (v *vectorScan) object(at *step, k, depth int) int {
	for {
		if k = v.fill(v.passStrings(at, k)); v.token(k+1) != ':' {
			if v.token(k) == '{' && v.token(k+1) == '}' && v.blank(k) {
				return k + 2
			}
			return invalid
		}
		var member *step
		if at != nil {
			key := v.text[v.place(k)+1 : v.place(k+1)]
			if len(key) < 2 || key[0] != '"' || key[len(key)-1] != '"' {
				key = trimKey(key)
			}
			if at.mayHave(key) {
				member = v.member(at, key, v.place(k+1))
			}
		}
		switch k += 2; v.token(k) {
		case ',':
			if member == nil {
				continue
			}
		case '}':
			if v.blank(k - 1) {
				return invalid
			}
		default:
			if k = v.value(member, k, depth); k == invalid {
				return invalid
			}
		}
		if member != nil {
			v.doc.spans[member.slot].to = trimSpace(v.text, v.place(k))
		}
		if c := v.token(k); c == '}' {
			return v.fill(k + 1)
		} else if c != ',' {
			return invalid
		}
	}
}

// passStrings passes the members in the window that are strings, in an object that has none wanted.
func (v *vectorScan) passStrings(at *step, k int) int {
	for at == nil && k+2 < v.n && v.tokens[uint8(k+1)] == ':' && v.tokens[uint8(k+2)] == ',' {
		k += 2
	}
	return k
}

func trimKey(text string) string {
	text = text[skipSpace(text, 0):]
	for text != "" && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// member returns the child of at, if any, that has a quoted key, and notes where its value starts.
func (v *vectorScan) member(at *step, key string, colon int) *step {
	child := at.child(key[1 : len(key)-1])
	if child != nil {
		found := &v.doc.spans[child.slot]
		if found.to != 0 {
			v.doc.forget(child) // a duplicate key replaces all that the earlier one held
		}
		found.from = skipSpace(v.text, colon+1)
	}
	return child
}
