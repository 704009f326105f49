//go:build !amd64

package value

const vectors = false

func lex(*lexer, *byte, int) { panic("value: no vector instructions") }
