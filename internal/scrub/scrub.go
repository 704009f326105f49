// Package scrub replaces personal data inside text with markers such as [email].
//
// It finds patterns, not names. Text in which it finds nothing keeps its bytes,
// and the work grows in step with the length of the text.
package scrub

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A pattern is one kind of personal data.
type pattern struct {
	kind string
	// needs has the characters of which every match holds one before its first space.
	needs string
	// match returns the length of the match at p, or 0.
	match func(p place) int
}

const digits = "0123456789"

// patterns has the stricter kinds first, as an address or an IBAN may hold what looks like a phone number.
var patterns = [...]pattern{
	{"email", "@%", email},
	{"iban", digits, iban},
	{"card", digits, card},
	{"ip", digits, ip},
	{"phone", digits, phone},
}

// A Scrubber replaces some kinds of personal data. It is safe for concurrent use. A nil one changes nothing.
type Scrubber struct{ patterns []pattern }

// New returns a scrubber of the kinds, which are email, phone, card, iban and ip.
// It ignores any other. Without a kind it returns nil.
func New(kinds ...string) *Scrubber {
	if len(kinds) == 0 {
		return nil
	}
	s := new(Scrubber)
	for _, p := range patterns {
		if slices.Contains(kinds, p.kind) {
			s.patterns = append(s.patterns, p)
		}
	}
	return s
}

// Text scrubs free text.
func (s *Scrubber) Text(text string) string {
	if s == nil {
		return text
	}
	return s.field("", text)
}

// field scrubs the text of a named field. The name can tell a phone number from an order number.
func (s *Scrubber) field(name, text string) string {
	for _, p := range s.patterns {
		text = p.replace(name, text)
	}
	return text
}

// replace tries p wherever no word is under way.
func (p pattern) replace(name, written string) string {
	text := narrow(written)
	unread := written // from copied on
	var out []byte
	copied, needed, inWord := 0, -1, false
	for i := 0; i < len(text); {
		if i > needed { // go on to the next word that has a needed character
			distance := strings.IndexAny(text[i:], p.needs)
			if distance < 0 {
				break
			}
			needed = i + distance
			if space := strings.LastIndexByte(text[i:needed], ' '); space >= 0 {
				i, inWord = i+space+1, false
			}
		}
		if !inWord {
			if n := p.match(place{name, text[:i], text[i:]}); n > 0 {
				before, rest := cutLike(unread, text[copied:i])
				_, unread = cutLike(rest, text[i:i+n])
				out = append(append(out, before...), "["+p.kind+"]"...)
				i += n
				copied, inWord = i, true
				continue
			}
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		// Quoted text and broken JSON have escapes such as \n, whose letter starts no word.
		escape := i > 0 && text[i-1] == '\\' && strings.ContainsRune("nrt", r)
		inWord = isWord(r) && !escape
		i += width
	}
	if out == nil {
		return written
	}
	return string(append(out, unread...))
}

// narrow returns text with the full-width forms of East Asian keyboards as ASCII, character for character.
func narrow(text string) string {
	if strings.IndexByte(text, "！"[0]) < 0 {
		return text
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r >= '！' && r <= '～':
			return r - '！' + '!'
		case r == '\u3000':
			return ' '
		}
		return r
	}, text)
}

// cutLike cuts text after as many characters as start has.
func cutLike(text, start string) (before, after string) {
	end := 0
	for range start {
		_, width := utf8.DecodeRuneInString(text[end:])
		end += width
	}
	return text[:end], text[end:]
}

// A place is a position in the text of a field.
type place struct{ field, before, rest string }

// follows reports whether one of the lower-case cues is among the last n words before p.
// The words of the field's name count as the first of its text.
func (p place) follows(n int, cues ...string) bool {
	const reach = 40
	near := p.before[max(0, len(p.before)-reach):]
	if len(p.before) < reach {
		near = splitCamelCase(p.field[max(0, len(p.field)-reach):]) + " " + near
	}
	words := strings.FieldsFunc(strings.ToLower(near), func(r rune) bool { return !isWord(r) })
	return slices.ContainsFunc(words[max(0, len(words)-n):], func(word string) bool { return slices.Contains(cues, word) })
}

func splitCamelCase(name string) string {
	var out []byte
	for i := range len(name) {
		if i > 0 && isUpper(name[i]) && !isUpper(name[i-1]) {
			out = append(out, ' ')
		}
		out = append(out, name[i])
	}
	return string(out)
}

// isWord reports whether r is a letter or digit of a script that puts spaces between
// words. In the others, such as Japanese, a match may touch the text around it.
func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return isDigit(byte(r)) || isLetter(byte(r))
	}
	return unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Inherited)
}

func startsWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isWord(r)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isUpper(c &^ 0x20) }

// span returns the length of the start of text whose characters are all ok. It stops after limit bytes.
func span(text string, limit int, ok func(rune) bool) int {
	for i, r := range text {
		if i >= limit || !ok(r) {
			return i
		}
	}
	return len(text)
}
