package value

import "unsafe"

const (
	blockSize = 64
	maxTokens = 256
	// lookahead is how many tokens a reader may use between calls of [lexer.fill].
	lookahead = 4
	// nearlyFull leaves room for a block of tokens, and for the end.
	nearlyFull = maxTokens - blockSize - 2*lookahead
	// maxRun bounds the blocks of one call of [lex], which cannot be preempted.
	maxRun = 1024
)

// A lexer lists where the tokens of a text are, a window at a time. They are the
// brackets, colons and commas, and the first bytes of numbers and literals.
//
// Strings are no tokens, and need no visit: the lexer checks that exactly one
// value follows each opening bracket, colon and comma, unless a closing bracket
// does, and that there is none elsewhere. It leaves escapes unchecked.
type lexer struct {
	text  string
	at, n int // the bytes read, and the tokens in the window

	// What a block leaves to the next, in the lowest bit or in all.
	escaped, inString, inScalar, valueDue uint64 //nolint:unused // lex_amd64.h uses them
	// wrong is not 0 once a check has failed.
	wrong uint64

	// backslashes is not 0 once there has been one.
	backslashes uint64

	tokens [maxTokens]byte // the first byte of each, or 0 for the end
	places [maxTokens]uint32
}

func (l *lexer) token(k int) byte { return l.tokens[uint8(k)] }
func (l *lexer) place(k int) int  { return int(l.places[uint8(k)]) }

// fill makes sure of [lookahead] tokens from k on, and returns the new index of token k.
func (l *lexer) fill(k int) int {
	if k+lookahead <= l.n {
		return k
	}
	return l.slide(k)
}

func (l *lexer) slide(k int) int {
	copy(l.places[:], l.places[k:l.n])
	l.n = copy(l.tokens[:], l.tokens[k:l.n])
	for l.n < nearlyFull && l.at < len(l.text) {
		rest := l.text[l.at:]
		if len(rest) > blockSize {
			lex(l, unsafe.StringData(rest), min((len(rest)-1)/blockSize, maxRun))
			continue
		}
		last := blankBlock
		copy(last[:], rest)
		lex(l, &last[0], 1)
	}
	if l.at >= len(l.text) {
		for range lookahead {
			l.tokens[l.n], l.places[l.n] = 0, uint32(len(l.text))
			l.n++
		}
	}
	return 0
}

var blankBlock = func() (b [blockSize + 1]byte) {
	for i := range b {
		b[i] = ' '
	}
	return b
}()
