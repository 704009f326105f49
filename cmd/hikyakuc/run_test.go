//go:build unix

package main

import (
	"bufio"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

func TestRunBecomesTheRelay(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec+"    transforms: [template: '{{.bodyText}} {{secrets.KEY}}']\nsecrets: { KEY: 'env:TEST_${STAGE}' }\n")
	p.write("vars.env", "TEST_PROD=key\n")
	args := []string{"run", "--env-file", "vars.env", "--var", "STAGE=PROD"}
	p.delivers("a", "a key", hikyakuc, args...)

	p.env = []string{"PATH="} // from here on the relay is in the cache
	_, stderr := p.run(cli.ExitUsage, hikyakuc, "run", "--var", "STAGE=DEV")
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

func TestWatchOutlivesABrokenEdit(t *testing.T) {
	t.Parallel()
	spec := func(word string) string {
		return pipeSpec + "    transforms: [template: '" + word + " {{.bodyText}}']\n"
	}
	p := newProject(t, spec("old"))
	cmd := p.command(hikyakuc, "dev")
	stdin, err := cmd.StdinPipe()
	p.must(err)
	output, err := cmd.StdoutPipe()
	p.must(err)
	cmd.Stderr = cmd.Stdout
	p.must(cmd.Start())
	lines := bufio.NewScanner(output)
	await := func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("it ended before %q", text)
	}
	relays := func(in, want string) {
		t.Helper()
		_, err := io.WriteString(stdin, in+"\n")
		p.must(err)
		await(" message-")
		if lines.Text() != want {
			t.Errorf("got %q, want %q", lines.Text(), want)
		}
	}
	relays("message-1", "old message-1")
	p.write("hikyaku.yaml", spec("new")+"typo: 1\n")
	await("the old relay is still running")
	relays("message-2", "old message-2")
	p.write("hikyaku.yaml", strings.Replace(spec("new"), "type: stdin", "type: file, path: absent", 1))
	await("going back to the old one")
	await("relay started")
	relays("message-3", "old message-3")
	p.write("hikyaku.yaml", spec("new"))
	await("restarting")
	await("relay started")
	relays("message-4", "new message-4")
	p.must(cmd.Process.Signal(syscall.SIGTERM))
	p.must(cmd.Wait())
}
