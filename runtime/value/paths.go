package value

import "strings"

// A Path is the index of one list of object keys in its [Paths].
type Path int

// Paths is the set of places that a relay reads in a body. It is immutable.
type Paths struct {
	root  *step
	ends  []*step // by Path
	steps int
	lossy bool // a key holds U+FFFD, which any invalid byte matches
}

// A step is one key on the way to one or more paths.
type step struct {
	slot     int // in Doc.spans
	keys     []string
	key      string
	parent   *step
	children []*step
	shapes   *[256]uint16     // by the byte after a key's opening quote, bit n%16 for its length n with quotes
	lengths  uint64           // bit n%64 is set if a child's key is n bytes long
	byKey    map[string]*step // only when there are too many children to search
}

const maxSearchedChildren = 8

// NewPaths returns the set of the given key lists, each known by its index.
func NewPaths(paths [][]string) *Paths {
	p := &Paths{root: new(step), steps: 1}
	for _, keys := range paths {
		at := p.root
		for i, key := range keys {
			next := at.child(key)
			if next == nil {
				next = &step{slot: p.steps, keys: keys[:i+1], key: key, parent: at}
				p.steps, p.lossy = p.steps+1, p.lossy || strings.Contains(key, "\ufffd")
				at.add(next)
			}
			at = next
		}
		p.ends = append(p.ends, at)
	}
	return p
}

func (s *step) add(child *step) {
	s.children = append(s.children, child)
	if s.shapes == nil {
		s.shapes = new([256]uint16)
	}
	quoted := `"` + child.key + `"`
	s.shapes[quoted[1]] |= 1 << (len(quoted) % 16)
	s.lengths |= 1 << (len(child.key) % 64)
	if len(s.children) <= maxSearchedChildren {
		return
	}
	if s.byKey == nil {
		s.byKey = make(map[string]*step)
	}
	for _, c := range s.children[len(s.byKey):] {
		s.byKey[c.key] = c
	}
}

// mayHave rules out most of the quoted keys, without escapes, that no child has. s must have children.
func (s *step) mayHave(quoted string) bool {
	return len(quoted) >= 2 && s.shapes[quoted[1]]>>(uint(len(quoted))%16)&1 != 0
}

func (s *step) child(key string) *step {
	if s.lengths>>(uint(len(key))%64)&1 == 0 {
		return nil
	}
	if s.byKey != nil {
		return s.byKey[key]
	}
	for _, c := range s.children {
		if c.key == key {
			return c
		}
	}
	return nil
}
