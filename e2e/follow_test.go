package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const fileSpec = `
version: 1
name: file
sources: [{name: in, type: file, path: app.log, follow: "{{env.FOLLOW}}"}]
destinations: [{name: out, type: stdout, format: body, body: "{{.subject}}:{{.attributes.line}} {{.bodyText}}"}]
routes: [{name: all, from: [in], to: [out]}]
server: {admin: {disabled: true}}
`

func follow(t *testing.T, text string) *rig.Process {
	t.Helper()
	p := rig.Build(t, fileSpec).Start(t, rig.Options{Env: rig.Env{"FOLLOW": "true"}, Files: map[string]string{"app.log": text}})
	p.AwaitOutput(1)
	return p
}

// letItLook gives a follower the time to make a mistake, which it would do in silence.
func letItLook() { time.Sleep(600 * time.Millisecond) }

func TestFileIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	o := rig.Options{Env: rig.Env{"FOLLOW": "false"}}
	r := rig.Build(t, fileSpec).Run(t, o)
	equal(t, "exit status without the file", r.Status, 3)
	contains(t, "the log", r.Stderr, "app.log")

	o.Files = map[string]string{"app.log": "a\n\nb"}
	r = rig.Build(t, fileSpec).Run(t, o)
	equal(t, "exit status", r.Status, 0)
	equal(t, "output", r.Stdout, "app.log:1 a\napp.log:3 b\n")
}

func TestFollowWaitsForTheRestOfALine(t *testing.T) {
	t.Parallel()
	p := follow(t, "one\ntw")
	letItLook()
	p.Append("app.log", "o\nthr")
	p.AwaitOutput(2)
	r := p.Stop()
	equal(t, "output", r.Stdout, "app.log:1 one\napp.log:2 two\n")
	equal(t, "exit status", r.Status, 0)
}

func TestFollowRestartsATruncatedFile(t *testing.T) {
	t.Parallel()
	p := follow(t, "a long first line\n")
	testkit.Must(t, os.WriteFile(p.Path("app.log"), []byte("new\n"), 0o644))
	equal(t, "output", p.AwaitOutput(2), []string{"app.log:1 a long first line", "app.log:1 new"})
}

func TestFollowFinishesARotatedFileBeforeItsSuccessor(t *testing.T) {
	t.Parallel()
	p := follow(t, "one\n")
	testkit.Must(t, os.Rename(p.Path("app.log"), p.Path("app.log.1")))
	p.Append("app.log", "") // as logrotate does, before it tells the writer
	letItLook()
	p.Append("app.log.1", "late\n")
	p.Append("app.log", "longer than the old file\n")
	testkit.Eventually(t, "the new file", func() bool { return strings.Contains(p.Stdout(), "longer") })
	equal(t, "output", p.Stdout(), "app.log:1 one\napp.log:2 late\napp.log:1 longer than the old file\n")
}
