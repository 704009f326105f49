//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// walk runs the console blocks of a page in one shell, and holds each command to
// the output below it. In that, "..." stands for any text.
func (p *project) walk(page string, replacements *strings.Replacer) {
	text, err := os.ReadFile(page)
	p.must(err)
	script, steps := "set -e\n", []string{}
	for _, block := range consoleBlock.FindAllStringSubmatch(replacements.Replace(string(text)), -1) {
		steps = append(steps, regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1)[1:]...)
	}
	for _, step := range steps {
		command, _, _ := strings.Cut(step, "\n")
		script += command + "\nprintf '\\0'\n"
	}
	p.env = append(p.env, "PATH="+filepath.Dir(hikyakuc)+":"+os.Getenv("PATH"), "no_proxy=*")
	shell := p.command(testkit.Need(p, "bash", "bash"), "-c", script)
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	out, err := shell.CombinedOutput()
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // whatever a failed walk left running
	outputs := strings.Split(string(out), "\x00")
	if err != nil || len(steps) == 0 {
		p.Fatalf("%v after %d steps:\n%s", err, len(outputs)-1, outputs[len(outputs)-1])
	}
	for i, step := range steps {
		_, want, _ := strings.Cut(step, "\n")
		if !regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, `.*`) + `$`).MatchString(outputs[i]) {
			p.Errorf("$ %sprinted:\n%s", step, outputs[i])
		}
	}
}

func TestAIWalkthrough(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl", "curl")
	ports := strings.NewReplacer("127.0.0.1:8080", rig.FreeAddress(t), "127.0.0.1:9090", rig.FreeAddress(t))
	newProject(t, ports.Replace(example(t, "ai-triage/hikyaku.yaml"))).walk("../../docs/guides/ai.md", ports)
}

func TestLearningWalkthrough(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl", "curl")
	testkit.Need(t, "redis-server", "redis-server")
	ports := strings.NewReplacer("127.0.0.1:8080", rig.FreeAddress(t), "127.0.0.1:9090", rig.FreeAddress(t), "6390", strconv.Itoa(testkit.FreePort(t)))
	p := newProject(t, "")
	for _, name := range []string{"shared.yaml", "model.yaml", "learned.yaml", "shadow.yaml", "send"} {
		p.write(name, ports.Replace(example(t, "ai-triage/learning/"+name)))
	}
	p.walk("../../docs/guides/learning.md", ports)
}
