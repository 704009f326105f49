package value

// vectors reports whether [lex] may be called.
var vectors = hasAVX2()

// hasAVX2 also asks for BMI1, POPCNT and CLMUL. It stands in for
// golang.org/x/sys/cpu, so that a relay without network drivers builds with no download.
func hasAVX2() bool

// lex takes l through blocks of text, at least one, until they end or l is nearly full.
// It may read one byte more.
//
//go:noescape
func lex(l *lexer, text *byte, blocks int)
