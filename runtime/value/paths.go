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
	initials [4]uint64        // a bit for each byte that may follow the opening quote of a child's key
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
	for _, c := range []byte{(child.key + `"`)[0], '\\'} {
		s.initials[c/64] |= 1 << (c % 64)
	}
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

// mayStartWith is given the two bytes after a brace or comma, and rules out most unwanted keys.
func (s *step) mayStartWith(quote, c byte) bool {
	return s.initials[c/64]>>(c%64)&1 != 0 || quote != '"'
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
