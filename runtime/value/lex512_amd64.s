#include "go_asm.h"
#include "textflag.h"

// The four white space characters, each at the index of its low four bits.
DATA spaces<>+0(SB)/8, $0x8080808080808020
DATA spaces<>+8(SB)/8, $0x80800d80800a0980
GLOBL spaces<>(SB), RODATA|NOPTR, $16

// The numbers from 0 to 63.
DATA offsets<>+0(SB)/8, $0x0706050403020100
DATA offsets<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA offsets<>+16(SB)/8, $0x1716151413121110
DATA offsets<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA offsets<>+32(SB)/8, $0x2726252423222120
DATA offsets<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA offsets<>+48(SB)/8, $0x3736353433323130
DATA offsets<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL offsets<>(SB), RODATA|NOPTR, $64

#define SPLAT(c, Z) \
	MOVL         $c, AX; \
	VPBROADCASTB AX, Z

// EQUAL gives R a bit for each byte in which A equals B.
#define EQUAL(A, B, R) \
	VPCMPEQB A, B, K1; \
	KMOVQ    K1, R

#define BACKSLASHES(R) EQUAL(Z0, Z5, R)
#define QUOTES(R) EQUAL(Z0, Z4, R)

#define CONTROLS(R) \
	VPMINUB Z0, Z12, Z2; \
	EQUAL(Z0, Z2, R)

#define SPACES(R) \
	VPSHUFB Z0, Z11, Z2; \
	EQUAL(Z0, Z2, R)

#define SEPARATORS(R) \
	EQUAL(Z0, Z6, R);  \
	EQUAL(Z0, Z7, AX); \
	ORQ AX, R

#define BRACKETS(OPENING, CLOSING) \
	VPORQ Z0, Z8, Z2;       \
	EQUAL(Z2, Z9, OPENING); \
	EQUAL(Z2, Z10, CLOSING)

// func lexAVX512(l *lexer, text *byte, blocks int)
TEXT ·lexAVX512(SB), NOSPLIT, $0-24
	MOVQ l+0(FP), R8
	MOVQ text+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ lexer_at(R8), R9
	MOVQ lexer_n(R8), R15
	MOVQ $0x5555555555555555, R14 // the even positions

	SPLAT(0x22, Z4)  // "
	SPLAT(0x5c, Z5)  // backslash
	SPLAT(0x3a, Z6)  // :
	SPLAT(0x2c, Z7)  // ,
	SPLAT(0x20, Z8)  // the bit that turns [ and ] into { and }
	SPLAT(0x7b, Z9)  // {
	SPLAT(0x7d, Z10) // }
	SPLAT(0x1f, Z12) // the last control character
	SPLAT(0xff, Z13)
	VBROADCASTI32X4 spaces<>(SB), Z11
	VMOVDQU64       offsets<>(SB), Z14

block:
	VMOVDQU64 (SI), Z0

#include "lex_amd64.h"

	// The tokens are packed at once, and their places 16 at a time.
	KMOVQ         BX, K1
	VPCOMPRESSB.Z Z0, K1, Z0
	VMOVDQU64     Z0, lexer_tokens(R8)(R15*1)
	VPCOMPRESSB.Z Z14, K1, Z1
	VPBROADCASTD  R9, Z3
	LEAQ          lexer_places(R8)(R15*4), DI
	POPCNTQ       BX, AX
	ADDQ          AX, R15

more:
	VPMOVZXBD X1, Z2
	VPADDD    Z3, Z2, Z2
	VMOVDQU64 Z2, (DI)
	SUBQ      $16, AX
	JLE       next
	VALIGND   $4, Z1, Z1, Z1
	ADDQ      $64, DI
	JMP       more

next:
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

// func hasAVX512() bool
TEXT ·hasAVX512(SB), NOSPLIT, $0-1
	MOVB $0, ret+0(FP)

	XORL  CX, CX
	XGETBV
	NOTL  AX
	TESTL $0xe0, AX // the system saves mask and ZMM registers
	JNZ   done

	MOVL  $7, AX
	XORL  CX, CX
	CPUID
	NOTL  BX
	TESTL $(1<<30|1<<16), BX // AVX512BW, AVX512F
	JNZ   done
	TESTL $(1<<6), CX        // AVX512_VBMI2
	SETNE ret+0(FP)

done:
	RET
