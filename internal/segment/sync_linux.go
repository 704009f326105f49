package segment

import (
	"os"
	"syscall"
)

// syncData skips the times of the file, which would cost a second write.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(file.Fd())))
}
