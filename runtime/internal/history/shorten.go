package history

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	// omitted stands for a JSON value of which nothing fits.
	omitted = `""`
	// leastValue is the room that a JSON value needs to be worth its place.
	leastValue = 24
	// maxDepth bounds the work on deeply nested JSON, which is read once for each level.
	maxDepth = 16
)

// cutText returns at most limit bytes of text, in whole characters.
func cutText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return strings.Clone(text[:limit])
}

// Shorten returns text within limit bytes. JSON, even after a heading, stays valid
// and loses the ends of its longest values. Other text loses its end.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for _, start := range [...]int{0, strings.Index(text, "\n\n") + 2, strings.IndexAny(text, "{[")} {
		if start < 0 || start > limit/2 || limit-start < len(omitted) {
			continue
		}
		if root, ok := value.Parse(text[start:]); ok {
			return string(appendWithin([]byte(text[:start]), root, limit-start, 0))
		}
	}
	return cutText(text, limit)
}

// FairShare returns the greatest cap on sizes that keeps their sum within room.
func FairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return room + slices.Max(append(slices.Clip(sizes), 0))
}

// appendWithin appends v in at most room bytes, which must be enough for [omitted].
func appendWithin(dst []byte, v value.Value, room, depth int) []byte {
	if whole, err := value.Append(nil, v); err == nil && len(whole) <= room {
		return append(dst, whole...)
	}
	switch {
	case v.Kind() == value.KindString:
		text := cutText(v.Text(), room-len(omitted))
		for {
			quoted := value.AppendString(nil, text)
			if len(quoted) <= room {
				return append(dst, quoted...)
			}
			text = cutText(text, len(text)*room/len(quoted)) // escapes have made it longer
		}
	case depth == maxDepth || v.Kind() < value.KindArray:
		return append(dst, omitted...)
	}
	brackets := "[]"
	if v.Kind() == value.KindObject {
		brackets = "{}"
	}
	entries, room := entriesWithin(v, room-len(brackets))
	sizes := make([]int, len(entries))
	for i, e := range entries {
		sizes[i] = e.size
	}
	share := FairShare(sizes, room)
	dst = append(dst, brackets[0])
	for _, e := range entries {
		dst = append(appendWithin(append(dst, e.label...), e.value, share, depth+1), ',')
	}
	return value.Close(dst, brackets[1])
}

// An entry is an item of an array, or a member of an object.
type entry struct {
	label []byte // a member's key and colon
	value value.Value
	size  int
}

// entriesWithin returns the entries of v that have a place in room, and the room for
// their values. An array keeps its first items. An object keeps sentences before
// other members, since those say what a message is about.
func entriesWithin(v value.Value, room int) (entries []entry, forValues int) {
	free, forValues := room, room
	add := func(label []byte, v value.Value, worth int) bool {
		text, _ := value.Append(nil, v) // appendWithin omits what cannot be written
		size := max(len(text), len(omitted))
		frame := len(label) + len(",")
		if frame+min(size, leastValue) > free {
			return false
		}
		free, forValues = free-frame-min(size, worth), forValues-frame
		entries = append(entries, entry{label, v, size})
		return true
	}
	if v.Kind() == value.KindArray {
		for item := range v.Items() {
			if !add(nil, item, 4*leastValue) {
				break
			}
		}
		return entries, forValues
	}
	members := v.Members()
	for _, sentences := range [...]bool{true, false} {
		for _, m := range members {
			isSentence := m.Value.Kind() == value.KindString && strings.Contains(m.Value.Text(), " ")
			if isSentence != sentences {
				continue
			}
			worth := leastValue
			if isSentence {
				worth = max(leastValue, min(free/4, 1<<10))
			}
			add(append(value.AppendString(nil, m.Key), ':'), m.Value, worth)
		}
	}
	return entries, forValues
}
