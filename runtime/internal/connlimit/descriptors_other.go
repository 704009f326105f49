//go:build !unix

package connlimit

// Descriptors returns how many files the process may have open.
func Descriptors() int { return 1 << 24 }
