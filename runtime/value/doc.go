package value

import (
	"errors"
	"slices"
)

// A Doc is a scanned body. The zero Doc is ready for [Doc.Scan]; after it, a
// Doc is safe for concurrent reading.
type Doc struct {
	text  string
	paths *Paths
	spans []span // by slot; the root is first
	cuts  []uint32
}

// A span is where a value lies in the body. The zero span means absent.
type span struct{ from, to int }

var noPaths = NewPaths(nil)

// Scan validates body and records where paths, which may be nil, lie in it.
// It reuses d's memory, and body must stay unchanged while d is in use.
func (d *Doc) Scan(body []byte, paths *Paths) {
	if paths == nil {
		paths = noPaths
	}
	d.text, d.paths = View(body), paths
	d.spans = slices.Grow(d.spans[:0], paths.steps)[:paths.steps]
	clear(d.spans)
	d.resetCuts()
	if !vectors || !d.scanTokens() {
		d.scanBytes()
	}
}

// scanBytes is the portable scanner.
func (d *Doc) scanBytes() {
	if end := d.record(d.paths.root, skipSpace(d.text, 0), 0); skipSpace(d.text, end) != len(d.text) {
		clear(d.spans)
	}
}

// record scans the value at i and notes it, and what is wanted inside it, under at.
func (d *Doc) record(at *step, i, depth int) int {
	if d.spans[at.slot].to != 0 {
		d.forget(at) // a duplicate key replaces all that the earlier one held
	}
	var end int
	if at.children != nil && byteAt(d.text, i) == '{' {
		end = d.recordObject(at, i+1, depth+1)
	} else {
		end = scanValue(d.text, i, depth)
	}
	d.spans[at.slot] = span{i, end}
	return end
}

// recordObject is scanObject for an object that has wanted members.
func (d *Doc) recordObject(at *step, i, depth int) int {
	s := d.text
	if i = skipSpace(s, i); byteAt(s, i) == '}' {
		return i + 1
	}
	for byteAt(s, i) == '"' && depth <= MaxDepth {
		start, end := i+1, scanString(s, i+1)
		if i = skipSpace(s, end); byteAt(s, i) != ':' {
			break
		}
		i = skipSpace(s, i+1)
		if child := at.child(unescape(s[start : end-1])); child != nil {
			i = d.record(child, i, depth)
		} else {
			i = scanValue(s, i, depth)
		}
		if i = skipSpace(s, i); byteAt(s, i) == '}' {
			return i + 1
		}
		if byteAt(s, i) != ',' {
			break
		}
		i = skipSpace(s, i+1)
	}
	return invalid
}

func (d *Doc) forget(at *step) {
	for _, child := range at.children {
		d.spans[child.slot] = span{}
		d.forget(child)
	}
}

// Covers reports whether d was scanned for paths. Any scan covers nil.
func (d *Doc) Covers(paths *Paths) bool {
	return d.paths != nil && (paths == nil || paths == d.paths)
}

// Reset makes d unscanned, keeping its memory.
func (d *Doc) Reset() { d.text, d.paths = "", nil }

// Valid reports whether the body is one JSON value.
func (d *Doc) Valid() bool { return d.spans[0].to != 0 }

// Root returns the whole body, or null if it is not valid.
func (d *Doc) Root() Value {
	v, _ := d.slot(0)
	return v
}

// At returns the value at a path. It reports false if the body is not valid,
// a key is missing, or something on the way is not an object.
func (d *Doc) At(p Path) (Value, bool) { return d.slot(d.paths.ends[p].slot) }

// Nearest follows a path as far as the body allows, and returns the value
// reached and the keys left. If there are any, that value is either not an
// object or lacks the first of them. An invalid body is null.
func (d *Doc) Nearest(p Path) (Value, []string) {
	end := d.paths.ends[p]
	for at := end; at != nil; at = at.parent {
		if v, ok := d.slot(at.slot); ok {
			return v, end.keys[len(at.keys):]
		}
	}
	return Null, end.keys
}

func (d *Doc) slot(i int) (Value, bool) {
	s := d.spans[i]
	if s.to == 0 {
		return Null, false
	}
	return ofToken(d.text[s.from:s.to]), true
}

// Parse returns a view of text, and reports whether text is one JSON value.
func Parse(text string) (Value, bool) {
	start := skipSpace(text, 0)
	end := scanValue(text, start, 0)
	if skipSpace(text, end) != len(text) {
		return Null, false
	}
	return ofToken(text[start:end]), true
}

// ErrSeveral is the complaint of what needs one JSON value, and is given several.
var ErrSeveral = errors.New("the body is several JSON values, as in NDJSON; put the step split: lines first, to make a message of each")

// Several reports whether the body begins with two objects or arrays, one after the other.
func (d *Doc) Several() bool {
	if d.Valid() {
		return false
	}
	at := 0
	for range 2 {
		at = skipSpace(d.text, at)
		if first := byteAt(d.text, at); first != '{' && first != '[' {
			return false
		}
		if at = scanValue(d.text, at, 0); at == invalid {
			return false
		}
	}
	return true
}

// Fault returns [ErrSeveral] if that is why the body is not valid, or else other.
func (d *Doc) Fault(other error) error {
	if d.Several() {
		return ErrSeveral
	}
	return other
}
