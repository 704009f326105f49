package rig

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// Env is environment variables. A relay inherits none from the test.
type Env map[string]string

// Options say how to run a relay.
type Options struct {
	Args []string
	// Env sets variables. One that the spec reads and Env lacks is set to nothing,
	// unless Strict is set or Args name a file of variables.
	Env    Env
	Strict bool
	// Files are written into the relay's working folder, which is new, before it starts.
	Files map[string]string
	// Stdin is all of the input. Without it, a started relay's input stays open as [Process.Stdin].
	Stdin string
	// Stdout, if set, takes the output in place of the rig.
	Stdout *os.File
}

// A Result is what a relay that has ended left behind.
type Result struct {
	Stdout, Stderr string
	// Status is -1 if a signal killed it.
	Status int
	Folder
}

// A Process is a running relay. It is killed when its test ends.
type Process struct {
	Stdin io.WriteCloser
	Folder

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

// Run runs the relay to its end.
func (b *Binary) Run(t testing.TB, o Options) Result {
	t.Helper()
	p := b.Launch(t, o)
	if p.Stdin != nil {
		p.Stdin.Close()
	}
	return p.Wait()
}

// Start returns once the relay has logged that it started.
func (b *Binary) Start(t testing.TB, o Options) *Process {
	t.Helper()
	p := b.Launch(t, o)
	p.AwaitLog("relay started")
	return p
}

// Launch returns at once.
func (b *Binary) Launch(t testing.TB, o Options) *Process {
	t.Helper()
	p := &Process{Folder: Folder{t, t.TempDir()}, t: t, cmd: exec.Command(b.Path, o.Args...), ended: make(chan struct{})}
	for name, text := range o.Files {
		p.Append(name, text)
	}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = p.dir, &p.stdout, &p.stderr
	p.cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	if !o.Strict && !slices.Contains(o.Args, "--env-file") {
		for _, name := range b.variables {
			p.cmd.Env = append(p.cmd.Env, name+"=") // the last entry of a name counts
		}
	}
	for name, text := range o.Env {
		p.cmd.Env = append(p.cmd.Env, name+"="+text)
	}
	if o.Stdout != nil {
		p.cmd.Stdout = o.Stdout
	}
	if o.Stdin != "" {
		p.cmd.Stdin = strings.NewReader(o.Stdin)
	} else {
		var err error
		p.Stdin, err = p.cmd.StdinPipe()
		testkit.Must(t, err)
	}
	testkit.Must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.ended)
	}()
	t.Cleanup(p.cleanUp)
	return p
}

func (p *Process) cleanUp() {
	p.Kill()
	log := p.Log()
	if strings.Contains(log, "WARNING: DATA RACE") {
		p.t.Error("the relay has a data race")
	}
	if p.t.Failed() {
		p.t.Logf("the relay's log:\n%.8000s", log)
	}
}

// Stdout returns the output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Log returns what has been written to stderr so far.
func (p *Process) Log() string { return p.stderr.String() }

// AwaitLog waits until the log holds text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	testkit.Eventually(p.t, "the log to say "+text, func() bool {
		select {
		case <-p.ended:
			if !strings.Contains(p.Log(), text) {
				p.t.Fatalf("the relay ended (%v) without logging %q", p.cmd.ProcessState, text)
			}
		default:
		}
		return strings.Contains(p.Log(), text)
	})
}

// AwaitOutput waits until stdout has at least n lines, and returns them all.
func (p *Process) AwaitOutput(n int) []string {
	p.t.Helper()
	testkit.Eventually(p.t, "lines on stdout", func() bool { return strings.Count(p.Stdout(), "\n") >= n })
	return Lines(p.Stdout())
}

// Signal sends the relay a signal.
func (p *Process) Signal(s os.Signal) {
	p.t.Helper()
	testkit.Must(p.t, p.cmd.Process.Signal(s))
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Kill ends the relay at once, if it is still running.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// Stop sends SIGTERM and waits for the end.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the relay to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("waited %v for the relay to end", Patience)
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Log(), Status: p.cmd.ProcessState.ExitCode(), Folder: p.Folder}
}

// A Folder is a relay's working folder.
type Folder struct {
	t   testing.TB
	dir string
}

// Path returns the full path of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(f.dir, name) }

// Read returns the text of a file, which is empty if there is none.
func (f Folder) Read(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(f.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		testkit.Must(f.t, err)
	}
	return string(data)
}

// Append adds text to a file, creating it if need be.
func (f Folder) Append(name, text string) {
	f.t.Helper()
	testkit.Must(f.t, os.MkdirAll(filepath.Dir(f.Path(name)), 0o755))
	file, err := os.OpenFile(f.Path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	testkit.Must(f.t, err)
	_, err = file.WriteString(text)
	testkit.Must(f.t, errors.Join(err, file.Close()))
}

// A transcript can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
