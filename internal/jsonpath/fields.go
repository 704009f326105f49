package jsonpath

import (
	"slices"
	"strconv"
)

// Follow goes down the keys, of which a number may also be an index. It reports
// whether a path selects the value there or one above it, and otherwise returns
// what is left of the paths for the inside of that value.
func Follow(paths []Path, keys []string) (below []Path, selected bool) {
	if slices.ContainsFunc(paths, func(p Path) bool { return len(p.steps) == 0 }) {
		return nil, true
	}
	for _, key := range keys {
		if below, selected = advance(slices.Clip(paths), key, -1); selected {
			return nil, true
		}
		if index, err := strconv.Atoi(key); err == nil && index >= 0 {
			for _, p := range paths {
				switch s := p.steps[0]; {
				case s.selects != byIndex || s.index != index:
				case len(p.steps) == 1:
					return nil, true
				default:
					below = append(below, Path{p.steps[1:]})
				}
			}
		}
		paths = below
	}
	return paths, false
}

// LastKey returns the last key that p names, or "" if it names none.
func (p Path) LastKey() string {
	for _, s := range slices.Backward(p.steps) {
		if s.selects == byKey {
			return s.key
		}
	}
	return ""
}
