// This is the part of a round that does not depend on the width of the vectors. It
// checks one block of the lexer at R8, and leaves a bit for each token in BX.
// Each macro gives a register a bit for each byte of its kind.

	// In a run of backslashes, every other one escapes, from the first on. Adding
	// its first bit to a run clears it, which tells those that start at even positions.
	BACKSLASHES(BX)
	ORQ   BX, lexer_backslashes(R8)
	MOVQ  lexer_escaped(R8), DX
	ANDNQ BX, DX, BX
	LEAQ  (BX)(BX*1), AX
	ANDNQ BX, AX, AX
	ANDQ  R14, AX
	ADDQ  BX, AX
	XORQ  R14, AX
	ANDQ  AX, BX
	LEAQ  (DX)(BX*2), DX // the bytes that are escaped
	SHRQ  $63, BX
	MOVQ  BX, lexer_escaped(R8)

	// A product without carries marks from each odd quote up to the next.
	QUOTES(BX)
	ANDNQ      BX, DX, BX
	VMOVQ      BX, X2
	VPCLMULQDQ $0, X13, X2, X2
	VMOVQ      X2, DX
	XORQ       lexer_inString(R8), DX
	MOVQ       DX, AX
	SARQ       $63, AX
	MOVQ       AX, lexer_inString(R8)
	MOVQ       BX, R10
	ANDQ       DX, R10 // R10: where values start
	ORQ        BX, DX  // DX: strings, with their quotes

	CONTROLS(BX)
	ANDQ DX, BX
	ORQ  BX, lexer_wrong(R8)

	SPACES(R11)
	ANDNQ R11, DX, R11 // R11: white space

	SEPARATORS(R12)
	BRACKETS(BX, R13)
	ORQ      BX, R12
	ANDNQ    R12, DX, R12 // R12: colons, commas and opening brackets
	ANDNQ    R13, DX, R13 // R13: closing brackets
	ANDQ     R12, BX
	ORQ      BX, R10

	// Numbers, literals and junk are what is left.
	MOVQ  R12, BX
	ORQ   R13, BX
	ORQ   BX, DX
	ORQ   R11, DX
	NOTQ  DX
	MOVQ  lexer_inScalar(R8), AX
	LEAQ  (AX)(DX*2), AX
	ANDNQ DX, AX, AX
	SHRQ  $63, DX
	MOVQ  DX, lexer_inScalar(R8)
	ORQ   AX, R10
	ORQ   AX, BX // BX: tokens

	// A sum carries each bit of R12 over the white space after it. Values start
	// where those land, unless a bracket closes there, and nowhere else.
	MOVQ  R12, AX
	ORQ   R11, AX
	BTL   $0, lexer_valueDue(R8)
	ADCQ  R12, AX
	SBBQ  DX, DX
	MOVQ  DX, lexer_valueDue(R8)
	ORQ   R13, R11
	ANDNQ AX, R11, AX
	XORQ  R10, AX
	ORQ   AX, lexer_wrong(R8)
