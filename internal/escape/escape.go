// Package escape tells where in a JSON text or a URL the next byte lands.
//
// The compiler follows a template's text with it. A relay follows its own
// output only where the template leaves the position open.
package escape

// A Position is a part of the output that has its own rule for escaping.
type Position uint8

// Plain is the one position of text that has no syntax.
const Plain Position = 0

// Positions in JSON, which starts at Bare.
const (
	Bare      Position = iota + 1 // outside any string
	Quoted                        // inside a string
	Backslash                     // inside a string, after a backslash
)

// Positions in a URL, which starts at Start.
const (
	Start  Position = iota + Backslash + 1
	Scheme          // some text, and no colon yet
	Opened          // after text unknown to the compiler, which is taken to supply the host
	Colon
	Slash // after ":/"
	Host
	Path
	Query // and the fragment
)

// After returns the position that text leads to from p.
func (p Position) After(text string) Position {
	for i := range len(text) {
		p = p.next(text[i])
	}
	return p
}

func (p Position) next(c byte) Position {
	switch {
	case p >= Start:
		return p.nextInURL(c)
	case p == Backslash, p == Bare && c == '"':
		return Quoted
	case p == Quoted && c == '"':
		return Bare
	case p == Quoted && c == '\\':
		return Backslash
	}
	return p
}

func (p Position) nextInURL(c byte) Position {
	switch {
	case p == Query, c == '?', c == '#':
		return Query
	case c == '/' && p == Colon:
		return Slash
	case c == '/' && p == Slash, c != '/' && p == Colon:
		return Host
	case c == '/', p == Slash:
		return Path
	case c == ':' && p < Colon:
		return Colon
	case p == Start && c > ' ':
		return Scheme
	}
	return p
}

// HasDotSegment reports whether the path of url has a segment "." or "..".
func HasDotSegment(url string) bool {
	p, from := Start, 0
	for i := 0; i <= len(url) && p != Query; i++ {
		c := byte('?')
		if i < len(url) {
			c = url[i]
		}
		if c == '/' || c == '?' || c == '#' {
			if segment := url[from:i]; p == Path && (segment == "." || segment == "..") {
				return true
			}
			from = i + 1
		}
		p = p.next(c)
	}
	return false
}
