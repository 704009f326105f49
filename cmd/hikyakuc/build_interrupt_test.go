//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestAnInterruptedBuildLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		p := newProject(t, pipeSpec)
		// This go has a temporary file and a child, which holds a pipe open for as long as it lives.
		p.write("bin/go", `#!/bin/sh
[ "$1" = version ] && echo go1.99 && exit
touch "$GOTMPDIR/object"
(echo started; exec sleep 600) > "$PIPE"
true
`)
		p.must(syscall.Mkfifo(p.path("pipe"), 0o600))
		p.must(os.Mkdir(p.path("tmp"), 0o700))
		p.env = []string{"PATH=" + p.path("bin") + ":" + os.Getenv("PATH"), "TMPDIR=" + p.path("tmp"), "GOTMPDIR=", "PIPE=" + p.path("pipe")}
		var stderr strings.Builder
		build := p.command(hikyakuc, "build")
		build.Stderr = &stderr
		p.must(build.Start())
		pipe, err := os.Open(p.path("pipe"))
		p.must(err)
		_, err = bufio.NewReader(pipe).ReadString('\n')
		p.must(err)

		p.must(build.Process.Signal(signal))
		if build.Wait() == nil {
			t.Error("an interrupted build succeeded")
		}
		p.contains(stderr.String(), "interrupted")
		_, err = io.ReadAll(pipe) // this returns once the child is gone
		p.must(err)
		p.must(pipe.Close())
		if left, err := os.ReadDir(p.path("tmp")); err != nil || len(left) > 0 {
			t.Errorf("%v left %v behind (%v)", signal, left, err)
		}
	}
}
