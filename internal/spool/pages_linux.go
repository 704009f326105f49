package spool

import (
	"syscall"

	"go.etcd.io/bbolt"
)

// unmapPages drops the mapped pages from the process. They stay in the page cache.
func unmapPages(tx *bbolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED) // it is only advice
}
