//go:build !unix

package toolchain

import "os/exec"

// killAllOnCancel does nothing here: the console interrupts every process that is attached to it.
func killAllOnCancel(*exec.Cmd) {}
