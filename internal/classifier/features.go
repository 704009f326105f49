package classifier

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxText is how much of a text counts.
const maxText = 8 << 10

// The two kinds of feature, which weigh the same however many there are of each.
const (
	wordKind = iota // words, and pairs of them
	charKind        // runs of two to five characters in a word
	kinds
)

// features are hashes, whose lowest bit is their kind. They may repeat.
type features struct {
	hashes []uint32
	pieces []piece
	// shapes are hashes of the text without its numbers, and without all words that hold a digit.
	shapes [2]uint64

	word, lastWord uint64
	digit, letter  bool      // whether the word has one
	runs           [4]uint64 // of the last one to four characters, as far as the word goes
}

// A piece is the features of one word.
type piece struct {
	end int // in hashes
	// code says that the word holds a digit, as ids and amounts do.
	code bool
}

const (
	wordSeed = 0x9e3779b97f4a7c15
	charSeed = 0xc2b2ae3d27d4eb4f
)

// mix is a part of the file's format, as is all that makes a feature.
func mix(hash, next uint64) uint64 {
	hash = (hash ^ next) * 0xff51afd7ed558ccd
	return hash ^ hash>>32 | 1<<63 // never 0, which means none
}

func (f *features) add(hash uint64, kind uint32) { f.hashes = append(f.hashes, uint32(hash)&^1|kind) }

// extract replaces the features with those of text.
func (f *features) extract(text string) {
	*f = features{hashes: f.hashes[:0], pieces: f.pieces[:0]}
	for _, r := range text[:min(len(text), maxText)] {
		switch r = fold(r); {
		case r == ' ':
			f.endRun()
			f.endWord()
		case r >= 0x0e00 && standsAlone(r):
			f.endWord()
			f.addCharacter(r, 3)
			f.word, f.letter = mix(wordSeed, uint64(r)), true
			f.endWord()
		default:
			f.addCharacter(r, 5)
			if f.word == 0 {
				f.word = wordSeed
			}
			f.word = mix(f.word, uint64(r))
			digit := '0' <= r && r <= '9'
			f.digit, f.letter = f.digit || digit, f.letter || !digit
		}
	}
	f.endRun()
	f.endWord()
}

func (f *features) addCharacter(r rune, longest int) {
	if f.runs[0] == 0 {
		f.runs[0] = mix(charSeed, ' ')
	}
	before := f.runs
	f.runs = [4]uint64{mix(charSeed, uint64(r))}
	for n := 0; n < longest-1 && before[n] != 0; n++ {
		longer := mix(before[n], uint64(r))
		f.add(longer, charKind)
		if n+1 < len(f.runs) {
			f.runs[n+1] = longer
		}
	}
}

func (f *features) endRun() {
	if f.runs[0] != 0 {
		f.addCharacter(' ', 5)
		f.runs = [4]uint64{}
	}
}

func (f *features) endWord() {
	if f.word == 0 {
		return
	}
	f.add(f.word, wordKind)
	if f.lastWord != 0 {
		f.add(mix(f.lastWord, f.word>>1), wordKind)
	}
	if f.letter {
		f.shapes[0] = mix(f.shapes[0], f.word)
	}
	if !f.digit {
		f.shapes[1] = mix(f.shapes[1], f.word)
	}
	f.pieces = append(f.pieces, piece{len(f.hashes), f.digit})
	f.word, f.lastWord, f.digit, f.letter = 0, f.word, false, false
}

// fold returns a character in lower case and normal width, or a space for one that parts words.
func fold(r rune) rune {
	if r >= '！' && r <= '～' {
		r -= '！' - '!'
	}
	switch {
	case r >= 'a' && r <= 'z', r >= '0' && r <= '9', r == '$':
		return r
	case r >= 'A' && r <= 'Z':
		return r + 'a' - 'A'
	case r >= utf8.RuneSelf && r != utf8.RuneError && unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.S):
		return unicode.ToLower(r)
	}
	return ' '
}

// standsAlone reports whether r is of a script without spaces, so that it must count as a word.
func standsAlone(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.So)
}

// words returns the words of a text, as the features see them.
func words(text string) []string {
	return strings.Fields(strings.Map(fold, text[:min(len(text), maxText)]))
}
