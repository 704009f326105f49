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

var (
	prompt    = regexp.MustCompile(`(?m)^\$ `)
	fileTitle = regexp.MustCompile(` title="(.+)"$`)
)

// script returns a shell script that follows a page from the top, and the steps of its console
// blocks, each a command and its output. The script prints a NUL after each step. It saves a block
// that opens as in ```yaml title="hikyaku.yaml" under that name.
func script(page string) (text string, steps []string) {
	text = "set -e\n"
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if title := fileTitle.FindStringSubmatch(block[1]); title != nil {
			text += "cat > " + title[1] + " <<'END OF FILE'\n" + block[2] + "END OF FILE\n"
		}
		if block[1] != "console" {
			continue
		}
		for _, step := range prompt.Split(block[2], -1)[1:] {
			command, _, _ := strings.Cut(step, "\n")
			text += command + "\nprintf '\\0'\n"
			steps = append(steps, step)
		}
	}
	return text, steps
}

// walk follows a page in one shell, and holds each command to the output below it.
// In that, "..." stands for any text.
func (p *project) walk(page string, replacements *strings.Replacer) {
	text, err := os.ReadFile(page)
	p.must(err)
	commands, steps := script(replacements.Replace(string(text)))
	p.env = append(p.env, "PATH="+filepath.Dir(hikyakuc)+":"+os.Getenv("PATH"), "no_proxy=*")
	shell := p.command(testkit.Need(p, "bash", "bash"), "-c", commands)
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

// Each of these pages starts in an empty folder, and shows every file that it needs.
func TestWalkthroughsFromAnEmptyFolder(t *testing.T) {
	t.Parallel()
	for page, programs := range map[string][]string{
		"tutorial/first-relay": {"curl"},
		"guides/webhooks":      {"curl", "openssl"},
		"guides/customers":     nil,
		"guides/brokers":       nil,
		"guides/logs":          nil,
		"guides/outages":       {"curl"},
		"guides/deploy":        nil,
		"guides/switching":     nil,
		"guides/testing":       nil,
		"guides/explain":       nil,
		"guides/journal":       {"curl"},
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			for _, program := range programs {
				testkit.Need(t, program, program)
			}
			var ports []string
			for _, address := range []string{"127.0.0.1:8080", "127.0.0.1:8081", "127.0.0.1:9090"} {
				ports = append(ports, address, rig.FreeAddress(t))
			}
			p := &project{T: t, dir: t.TempDir()}
			p.walk("../../docs/"+page+".md", strings.NewReplacer(ports...))
		})
	}
}

func TestMonorepoWalkthrough(t *testing.T) {
	t.Parallel()
	newMonorepo(t).walk("../../docs/guides/monorepo.md", strings.NewReplacer())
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
