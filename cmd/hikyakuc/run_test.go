//go:build unix

package main

import (
	"bufio"
	"io"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/exit"
)

func TestRunBecomesTheRelay(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec+"    transforms: [template: '{{.bodyText}} {{secrets.KEY}}']\nsecrets: { KEY: 'env:TEST_${STAGE}' }\n")
	p.write("vars.env", "TEST_PROD=key\n")
	args := []string{"run", "--env-file", "vars.env", "--var", "STAGE=PROD"}
	p.delivers("a", "a key", hikyakuc, args...)

	p.env = []string{"PATH="} // from here on the relay is in the cache
	_, stderr := p.run(exit.Usage, hikyakuc, "run", "--var", "STAGE=DEV")
	p.contains(stderr, "secret KEY", "TEST_DEV")

	cmd := p.command(hikyakuc, args...)
	stdin, err := cmd.StdinPipe()
	p.must(err)
	stdout, err := cmd.StdoutPipe()
	p.must(err)
	p.must(cmd.Start())
	_, err = io.WriteString(stdin, "b\n")
	p.must(err)
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "b key\n" {
		t.Fatalf("read %q, %v", line, err)
	}
	p.must(cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); err != nil {
		t.Errorf("after SIGTERM, with stdin still open: %v", err)
	}
}
