package value

import (
	"iter"
	"slices"
	"strings"
)

// A Member is one entry of an object.
type Member struct {
	Key   string
	Value Value
}

// Len returns the number of items in an array or of keys in an object, and 0
// for other kinds.
func (v Value) Len() int {
	switch v.form {
	case formArray, formObject:
		return int(v.n)
	case formRawArray:
		n := 0
		for range v.Items() {
			n++
		}
		return n
	case formRawObject:
		var buf [16]Member
		return len(v.sortedMembers(buf[:0]))
	}
	return 0
}

// Get returns the member of an object that has the key. Other kinds have none.
func (v Value) Get(key string) (found Value, ok bool) {
	switch v.form {
	case formObject:
		members := v.members()
		i, ok := slices.BinarySearchFunc(members, key, func(m Member, key string) int { return strings.Compare(m.Key, key) })
		if ok {
			return members[i].Value, true
		}
	case formRawObject:
		isPlain := plain(key) && strings.IndexByte(key, '"') < 0
		for c := open(v.text()); c.more(); {
			matches := isPlain && c.skipKey(key) || unescape(c.key()) == key
			token := c.token()
			if !matches {
				continue
			}
			// The last of duplicate keys wins, and a search for one is faster than the walk.
			if rest := c.text[c.at:]; !ok && isPlain && strings.IndexByte(rest, '\\') < 0 && !strings.Contains(rest, key) {
				return ofToken(token), true
			}
			found, ok = ofToken(token), true
		}
	}
	return found, ok
}

// At returns the value under a chain of keys, or null if one is missing.
func (v Value) At(keys ...string) Value {
	for _, key := range keys {
		v, _ = v.Get(key)
	}
	return v
}

// Index returns item i of an array. On a view of a body it takes time in
// proportion to i; use [Value.Slice] to index many times.
func (v Value) Index(i int) (Value, bool) {
	if v.form == formArray && uint64(i) < v.n {
		return v.items()[i], true
	}
	if v.form == formRawArray && i >= 0 {
		for c := open(v.text()); c.more(); i-- {
			if token := c.token(); i == 0 {
				return ofToken(token), true
			}
		}
	}
	return Null, false
}

// Items iterates over an array without allocating. Other kinds yield nothing.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) { v.eachItem(yield) }
}

func (v Value) eachItem(yield func(Value) bool) {
	switch v.form {
	case formArray:
		for _, item := range v.items() {
			if !yield(item) {
				return
			}
		}
	case formRawArray:
		if text := v.text(); vectors && len(text) > longArray && len(text) <= maxVectorBytes {
			eachLongItem(text, yield)
			return
		}
		for c := open(v.text()); c.more(); {
			if !yield(ofToken(c.token())) {
				return
			}
		}
	}
}

// Slice returns the items of an array, or nil for other kinds. The caller must
// not change them.
func (v Value) Slice() []Value {
	if v.form == formArray {
		return v.items()
	}
	return slices.Collect(v.Items())
}

// Members returns the members of an object in key order, or nil for other
// kinds. The caller must not change them.
func (v Value) Members() []Member { return v.sortedMembers(nil) }

// All iterates over an object in key order, allocating only for a large one.
// Other kinds yield nothing.
func (v Value) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) { v.eachMember(yield) }
}

// Fields is [Value.All] without the cost of sorting. The order is not defined,
// and a key may come again, with the value that counts last.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.form != formRawObject {
			v.eachMember(yield)
			return
		}
		for c := open(v.text()); c.more(); {
			if !yield(unescape(c.key()), ofToken(c.token())) {
				return
			}
		}
	}
}

func (v Value) eachMember(yield func(string, Value) bool) {
	var buf [16]Member
	for _, m := range v.sortedMembers(buf[:0]) {
		if !yield(m.Key, m.Value) {
			return
		}
	}
}

// sortedMembers uses buf, which must be empty, if v is a view of a body.
func (v Value) sortedMembers(buf []Member) []Member {
	switch v.form {
	case formObject:
		return v.members()
	case formRawObject:
		for c := open(v.text()); c.more(); {
			buf = append(buf, Member{unescape(c.key()), ofToken(c.token())})
		}
		return normalise(buf)
	}
	return nil
}

// normalise sorts members in place and keeps the last of each key.
func normalise(members []Member) []Member {
	ascending := true
	for i := 1; i < len(members) && ascending; i++ {
		ascending = members[i-1].Key < members[i].Key
	}
	if ascending {
		return members
	}
	slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
	kept := members[:0]
	for i, m := range members {
		if i+1 == len(members) || members[i+1].Key != m.Key {
			kept = append(kept, m)
		}
	}
	return kept
}

// LazyDepth is how deep a recursive walk should follow views before it calls
// [Value.Expand]. Each level of views reads its text again, which is the
// cheapest way through ordinary bodies and quadratic on very deep ones.
const LazyDepth = 8

// Expand decodes a view of an array or object to its full depth, in one pass.
// It returns any other value as it is.
func (v Value) Expand() Value {
	if text, ok := v.Raw(); ok {
		return (&cursor{text: text}).expand()
	}
	return v
}
