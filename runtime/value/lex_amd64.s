#include "go_asm.h"
#include "textflag.h"

// The four white space characters, each at the index of its low four bits.
DATA spaces<>+0(SB)/8, $0x8080808080808020
DATA spaces<>+8(SB)/8, $0x80800d80800a0980
GLOBL spaces<>(SB), RODATA|NOPTR, $16

#define SPLAT(c, X, Y) \
	MOVL         $c, AX; \
	VMOVD        AX, X;  \
	VPBROADCASTB X, Y

// GATHER gives R a bit for each byte that is set in Y2 and Y3, lowest first.
#define GATHER(R) \
	VPMOVMSKB Y2, R;   \
	VPMOVMSKB Y3, AX;  \
	SHLQ      $32, AX; \
	ORQ       AX, R

// EQUAL gives R a bit for each byte in which A1, then A2, equals B1, then B2.
#define EQUAL(A1, A2, B1, B2, R) \
	VPCMPEQB A1, B1, Y2; \
	VPCMPEQB A2, B2, Y3; \
	GATHER(R)

#define BACKSLASHES(R) EQUAL(Y0, Y1, Y5, Y5, R)
#define QUOTES(R) EQUAL(Y0, Y1, Y4, Y4, R)

#define CONTROLS(R) \
	VPMINUB Y0, Y12, Y2; \
	VPMINUB Y1, Y12, Y3; \
	EQUAL(Y0, Y1, Y2, Y3, R)

#define SPACES(R) \
	VPSHUFB Y0, Y11, Y2; \
	VPSHUFB Y1, Y11, Y3; \
	EQUAL(Y0, Y1, Y2, Y3, R)

#define SEPARATORS(R) \
	VPCMPEQB Y0, Y6, Y2;  \
	VPCMPEQB Y0, Y7, Y14; \
	VPOR     Y14, Y2, Y2; \
	VPCMPEQB Y1, Y6, Y3;  \
	VPCMPEQB Y1, Y7, Y14; \
	VPOR     Y14, Y3, Y3; \
	GATHER(R)

#define BRACKETS(OPENING, CLOSING) \
	VPOR Y0, Y8, Y0;                \
	VPOR Y1, Y8, Y1;                \
	EQUAL(Y0, Y1, Y9, Y9, OPENING); \
	EQUAL(Y0, Y1, Y10, Y10, CLOSING)

// PUT moves the lowest bit of BX to a token. With none left it writes junk.
#define PUT(i) \
	TZCNTQ  BX, AX;         \
	BLSRQ   BX, BX;         \
	MOVBLZX (SI)(AX*1), R10; \
	MOVB    R10, i(DX);     \
	ADDL    R9, AX;         \
	MOVL    AX, (4*i)(DI)

#define PUT4(i) PUT((i)); PUT((i+1)); PUT((i+2)); PUT((i+3))

// func lexAVX2(l *lexer, text *byte, blocks int)
TEXT ·lexAVX2(SB), NOSPLIT, $0-24
	MOVQ l+0(FP), R8
	MOVQ text+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ lexer_at(R8), R9
	MOVQ lexer_n(R8), R15
	MOVQ $0x5555555555555555, R14 // the even positions

	SPLAT(0x22, X4, Y4)   // "
	SPLAT(0x5c, X5, Y5)   // backslash
	SPLAT(0x3a, X6, Y6)   // :
	SPLAT(0x2c, X7, Y7)   // ,
	SPLAT(0x20, X8, Y8)   // the bit that turns [ and ] into { and }
	SPLAT(0x7b, X9, Y9)   // {
	SPLAT(0x7d, X10, Y10) // }
	SPLAT(0x1f, X12, Y12) // the last control character
	SPLAT(0xff, X13, Y13)
	VBROADCASTI128 spaces<>(SB), Y11

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1

#include "lex_amd64.h"

	// Writing too many costs less than a branch that cannot be predicted.
	LEAQ    lexer_places(R8)(R15*4), DI
	LEAQ    lexer_tokens(R8)(R15*1), DX
	POPCNTQ BX, AX
	ADDQ    AX, R15
	PUT4(0)

more:
	PUT4(4)
	ADDQ  $16, DI
	ADDQ  $4, DX
	TESTQ BX, BX
	JNZ   more

	ADDQ $const_blockSize, SI
	ADDQ $const_blockSize, R9
	CMPQ R15, $const_nearlyFull
	JAE  done
	DECQ CX
	JNZ  block

done:
	MOVQ R9, lexer_at(R8)
	MOVQ R15, lexer_n(R8)
	VZEROUPPER
	RET

// func hasAVX2() bool
TEXT ·hasAVX2(SB), NOSPLIT, $0-1
	MOVB $0, ret+0(FP)

	XORL AX, AX
	CPUID
	CMPL AX, $7 // the leaf that tells of AVX2
	JB   done

	MOVL  $1, AX
	CPUID
	NOTL  CX
	TESTL $(1<<27|1<<23|1<<1), CX // OSXSAVE, POPCNT, CLMUL
	JNZ   done

	XORL  CX, CX
	XGETBV
	NOTL  AX
	TESTL $6, AX // the system saves XMM and YMM registers
	JNZ   done

	MOVL  $7, AX
	XORL  CX, CX
	CPUID
	NOTL  BX
	TESTL $(1<<5|1<<3), BX // AVX2, BMI1
	SETEQ ret+0(FP)

done:
	RET
