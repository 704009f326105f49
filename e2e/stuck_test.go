//go:build unix

package e2e

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// spawn starts a relay that the rig could not follow, as it logs too little.
// stop sends it SIGTERM, and fails the test unless it then exits by itself.
func spawn(t *testing.T, spec, dir string, env rig.Env, stderr *os.File) (stop func() (status int)) {
	t.Helper()
	cmd := exec.Command(rig.Build(t, spec).Path)
	cmd.Dir, cmd.Stderr = dir, stderr
	for name, text := range env {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	testkit.Must(t, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() } // it may have ended
	t.Cleanup(kill)
	return func() int {
		t.Helper()
		testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		defer time.AfterFunc(rig.Patience, kill).Stop()
		if err := cmd.Wait(); !cmd.ProcessState.Exited() {
			t.Fatalf("the relay did not exit on SIGTERM: %v", err)
		}
		return cmd.ProcessState.ExitCode()
	}
}

func TestShutdownGivesUpOnAStuckStderr(t *testing.T) {
	t.Parallel()
	reader, writer := newPipe(t)
	main, side := rig.NewSink(t, rig.Never), rig.NewSink(t)
	stop := spawn(t, gatewaySpec, t.TempDir(), gatewayEnv(main, side, rig.Env{"BUFFER": "4", "GRACE": "500ms"}), writer)
	var address string
	for log := bufio.NewScanner(reader); log.Scan() && !strings.Contains(log.Text(), "relay started"); {
		if record := decode[struct{ Source, Address string }](t, log.Text()); record.Source == "copied" {
			address = record.Address
		}
	}
	go func() { _, _ = writer.Write(make([]byte, 4<<20)) }() // until the pipe closes
	_, err := reader.Read(make([]byte, 1))
	testkit.Must(t, err)

	url := "http://" + address + "/copied"
	for range 2 {
		answered(t, rig.Post(t, url, "x"), 200, "delivered")
	}
	// The next copy is shed, and the warning about that blocks.
	impatient := http.Client{Timeout: 500 * time.Millisecond}
	if resp, err := impatient.Post(url, "text/plain", strings.NewReader("x")); err == nil {
		resp.Body.Close()
	}
	equal(t, "exit status", stop(), 1)
}

func TestShutdownWhileOpeningIsStuck(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Must(t, syscall.Mkfifo(filepath.Join(dir, "unread"), 0o600))
	stop := spawn(t, fifoSpec, dir, nil, os.Stderr)
	testkit.Eventually(t, "the relay to begin opening", func() bool {
		_, err := os.Stat(filepath.Join(dir, "first.jsonl"))
		return err == nil
	})
	equal(t, "exit status", stop(), 0)
}

// fifoSpec opens first.jsonl, and then the FIFO unread.
const fifoSpec = `
version: 1
name: fifo
sources: [{name: in, type: http, listen: "127.0.0.1:0"}]
destinations:
  - {name: first, type: file, path: first.jsonl}
  - {name: copy, type: file, path: unread}
routes: [{name: all, from: [in], to: [first, copy]}]
server: {admin: {disabled: true}, shutdown_grace: 1h}
`
