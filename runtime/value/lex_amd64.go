package value

// vectors reports whether [lex] may be called, and wideVectors whether it uses AVX-512.
var (
	vectors     = hasAVX2()
	wideVectors = vectors && hasAVX512()
)

// hasAVX2 also asks for BMI1, POPCNT and CLMUL. It stands in for
// golang.org/x/sys/cpu, so that a relay without network drivers builds with no download.
func hasAVX2() bool

// hasAVX512 asks for VBMI2, which the early processors that slow down for wide vectors lack. It needs hasAVX2.
func hasAVX512() bool

// lex takes l through blocks of text, at least one, until they end or l is nearly full.
// It may read one byte more.
func lex(l *lexer, text *byte, blocks int) {
	if wideVectors {
		lexAVX512(l, text, blocks)
	} else {
		lexAVX2(l, text, blocks)
	}
}

//go:noescape
func lexAVX2(l *lexer, text *byte, blocks int)

//go:noescape
func lexAVX512(l *lexer, text *byte, blocks int)
