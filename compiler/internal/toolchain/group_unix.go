//go:build unix

package toolchain

import (
	"os/exec"
	"syscall"
)

// killAllOnCancel has the end of cmd's context kill the compilers and the linker that it starts, too.
func killAllOnCancel(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
