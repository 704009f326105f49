//go:build !linux

package command

import "os/exec"

func dieWithParent(*exec.Cmd) {}
