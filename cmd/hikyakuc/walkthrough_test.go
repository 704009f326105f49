//go:build unix

package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
	walkCall  = regexp.MustCompile(`\.walk\("([^"]+)"`)
)

// preamble puts the folder $1 on PATH, and ends a loop that waits for what never comes.
const preamble = `set -e
export PATH="$1:$PATH" no_proxy='*'
sleep() { [ $((++naps)) -lt 1200 ] || { echo "gave up waiting" >&2; exit 1; }; command sleep "$@"; }
`

// script returns a shell script that follows a page from the top, and the steps of its console
// blocks, each a command and its output. The script prints a NUL after each step. It saves a block
// that opens as in ```yaml title="hikyaku.yaml" under that name.
func script(page string) (text string, steps []string) {
	text = preamble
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

// outputPattern turns the output that a page shows into a regular expression.
// A line of "..." stands for any lines, and "..." within a line for any text in it.
func outputPattern(shown string) *regexp.Regexp {
	pattern := ""
	for line := range strings.Lines(shown) {
		if strings.TrimSpace(line) == "..." {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`)
		}
	}
	return regexp.MustCompile("^" + pattern + "$")
}

// walk follows a page such as "guides/ci", or one section such as "guides/ci#publishing", in one
// shell. It holds each command to the output below it, and returns what the last one printed.
// The replacements are pairs of old and new text, for what differs in a test, such as ports.
func (p *project) walk(place string, replacements ...string) string {
	p.Helper()
	page, anchor, _ := strings.Cut(place, "#")
	data, err := os.ReadFile("../../docs/" + page + ".md")
	p.must(err)
	text := ""
	for _, s := range sections(string(data)) {
		if anchor == "" || anchor == s.anchor {
			text += s.text
		}
	}
	commands, steps := script(strings.NewReplacer(replacements...).Replace(text))
	shell := p.command(testkit.Need(p, "bash", "bash"), "-c", commands, "bash", cmp.Or(p.bin, filepath.Dir(hikyakuc)))
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	out, err := shell.CombinedOutput()
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // whatever a failed walk left running
	outputs := strings.Split(string(out), "\x00")
	if err != nil || len(steps) == 0 {
		p.Fatalf("%s: %v after %d steps:\n%s", place, err, len(outputs)-1, outputs[len(outputs)-1])
	}
	for i, step := range steps {
		if _, shown, _ := strings.Cut(step, "\n"); !outputPattern(shown).MatchString(outputs[i]) {
			p.Errorf("%s:\n$ %sprinted:\n%s", place, step, outputs[i])
		}
	}
	return outputs[len(steps)-1]
}

// freePorts returns the replacements that move a page's addresses to free ports.
func freePorts(t *testing.T) (replacements []string) {
	for _, address := range []string{"127.0.0.1:8080", "127.0.0.1:8081", "127.0.0.1:9090"} {
		replacements = append(replacements, address, rig.FreeAddress(t))
	}
	return replacements
}

// selfContained lists the pages that start in an empty folder, and the programs that each needs.
var selfContained = map[string][]string{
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
	"guides/console":       {"curl"},
}

func TestWalkthroughsFromAnEmptyFolder(t *testing.T) {
	t.Parallel()
	for page, programs := range selfContained {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			for _, program := range programs {
				testkit.Need(t, program, program)
			}
			p := &project{T: t, dir: t.TempDir()}
			p.walk(page, freePorts(t)...)
		})
	}
}

func TestMonorepoWalkthrough(t *testing.T) {
	t.Parallel()
	newMonorepo(t).walk("guides/monorepo")
}

// newExample returns a project with files of an example, and the replacements made in them.
func newExample(t *testing.T, replacements []string, folder string, names ...string) *project {
	testkit.Need(t, "curl", "curl")
	p := &project{T: t, dir: t.TempDir()}
	for _, name := range names {
		p.write(name, strings.NewReplacer(replacements...).Replace(example(t, folder+"/"+name)))
	}
	return p
}

func TestAIWalkthrough(t *testing.T) {
	t.Parallel()
	ports := freePorts(t)
	newExample(t, ports, "ai-triage", "hikyaku.yaml").walk("guides/ai", ports...)
}

func TestProxyWalkthrough(t *testing.T) {
	t.Parallel()
	ports := freePorts(t)
	newExample(t, ports, "llm-proxy", "hikyaku.yaml").walk("guides/proxy", ports...)
}

func TestLearningWalkthrough(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "redis-server", "redis-server")
	ports := append(freePorts(t), "6390", strconv.Itoa(testkit.FreePort(t)))
	p := newExample(t, ports, "ai-triage/learning", "shared.yaml", "model.yaml", "learned.yaml", "shadow.yaml", "send")
	p.walk("guides/learning", ports...)
}

// notRun lists how a command in an sh block of the tutorial or a guide may start, and why no test runs it.
var notRun = map[string]string{
	"docker ":        "it needs a daemon; TestImageArchive reads the archive as Docker does",
	"go tool pprof ": "Go compiles it on first use, which takes too long; TestProfilingWalkthrough reads the profile with its library",
}

func TestEveryCommandInTheGuidesIsRun(t *testing.T) {
	walked := slices.Collect(maps.Keys(selfContained))
	files, _ := filepath.Glob("*_test.go") // the pattern is well formed
	for _, file := range files {
		source, err := os.ReadFile(file)
		testkit.Must(t, err)
		for _, call := range walkCall.FindAllSubmatch(source, -1) {
			walked = append(walked, string(call[1]))
		}
	}
	for path, text := range pages(t) {
		page := strings.TrimSuffix(strings.TrimPrefix(path, "../../docs/"), ".md")
		if !strings.HasPrefix(page, "guides/") && !strings.HasPrefix(page, "tutorial/") {
			continue
		}
		for _, s := range sections(text) {
			place := page + "#" + s.anchor
			for _, block := range codeBlock.FindAllStringSubmatch(s.text, -1) {
				switch block[1] {
				case "console":
					if !slices.Contains(walked, page) && !slices.Contains(walked, place) {
						t.Errorf("no test walks %s", place)
					}
				case "", "text", "sh", "bash", "shell":
					for line := range strings.Lines(block[2]) {
						if !isExcused(line) {
							t.Errorf("%s: no test runs %q; put it in a console block", place, line)
						}
					}
				}
			}
		}
	}
}

func isExcused(command string) bool {
	for start := range notRun {
		if strings.HasPrefix(command, start) {
			return !strings.ContainsAny(command, "&|;") // which would start another command
		}
	}
	return false
}
