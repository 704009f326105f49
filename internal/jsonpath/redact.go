package jsonpath

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const redacted = `"[redacted]"`

// Redact appends root as compact JSON with sorted keys, and with "[redacted]"
// for each value that paths select. If they select none, it appends nothing.
//
// When root is a view of a body, a match under a key that a later duplicate
// overrides counts too, since the body as it stands would give that value away.
func Redact(dst []byte, root value.Value, paths []Path) (out []byte, matched bool, err error) {
	if slices.ContainsFunc(paths, func(p Path) bool { return len(p.steps) == 0 }) {
		return append(dst, redacted...), true, nil
	}
	var buf [32]Path
	live := append(buf[:0], paths...)
	text, isView := root.Raw()
	if isView && search(text, 0, live) != found {
		return dst, false, nil
	}
	r := redactor{matched: isView}
	if out, err = r.append(dst, root, live, 0); err != nil || !r.matched {
		return dst, false, err
	}
	return out, true, nil
}

// Anywhere returns the part of p from its last key on, matched at any depth. It selects all that p does.
func (p Path) Anywhere() Path {
	for i, s := range slices.Backward(p.steps) {
		if s.selects == byKey {
			steps := slices.Clone(p.steps[i:])
			steps[0].deep = true
			return Path{steps}
		}
	}
	return p
}

// advance returns what is left of the live paths below a member, or an item
// if index is not negative, and whether one of them ends there. The result
// lies in the spare capacity of live, which thus serves a walk as its stack.
func advance(live []Path, key string, index int) (below []Path, selected bool) {
	below = live[len(live):]
	for _, p := range live {
		s := &p.steps[0]
		// The remainders of one path stay in order, so a repeat can only be the last.
		if s.deep && (len(below) == 0 || &below[len(below)-1].steps[0] != s) {
			below = append(below, p)
		}
		if s.selects == everything || s.selects == byIndex && s.index == index || s.selects == byKey && index < 0 && s.key == key {
			if len(p.steps) == 1 {
				return nil, true
			}
			below = append(below, Path{p.steps[1:]})
		}
	}
	return below, false
}

type redactor struct{ matched bool }

func (r *redactor) append(dst []byte, v value.Value, live []Path, depth int) (_ []byte, err error) {
	if len(live) == 0 || v.Kind() < value.KindArray {
		return value.Append(dst, v)
	}
	if depth >= value.LazyDepth {
		v = v.Expand()
	}
	if v.Kind() == value.KindArray {
		return r.appendArray(dst, v, live, depth+1)
	}
	dst = append(dst, '{')
	for key, member := range v.All() {
		if dst, err = r.appendEntry(append(value.AppendString(dst, key), ':'), key, -1, member, live, depth+1); err != nil {
			return dst, err
		}
	}
	return value.Close(dst, '}'), nil
}

func (r *redactor) appendArray(dst []byte, v value.Value, live []Path, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	index := 0
	for item := range v.Items() {
		if dst, err = r.appendEntry(dst, "", index, item, live, depth); err != nil {
			return dst, err
		}
		index++
	}
	return value.Close(dst, ']'), nil
}

func (r *redactor) appendEntry(dst []byte, key string, index int, v value.Value, live []Path, depth int) ([]byte, error) {
	below, selected := advance(live, key, index)
	if selected {
		r.matched = true
		return append(dst, redacted+","...), nil
	}
	dst, err := r.append(dst, v, below, depth)
	return append(dst, ','), err
}
