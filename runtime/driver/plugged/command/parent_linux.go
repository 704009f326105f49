package command

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a plugin from outliving a relay that is killed.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
