//go:build unix

package connlimit

import "syscall"

// Descriptors returns how many files the process may have open.
func Descriptors() int {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // the usual limit then stands
	return int(min(limit.Cur, 1<<30))
}
